from pathlib import Path


async def index(documents, *paths):
    added, refusals = await documents.add(*map(str, paths))
    assert not refusals
    await documents.finish()
    return added


async def texts(documents, query):
    return [passage.text for passage in await documents.search(query)]


async def labels(documents, query):
    return [passage.reference.label for passage in await documents.search(query)]


async def reasons(documents):
    return {Path(trouble.path).name: trouble.reason for trouble in await documents.unreadable()}


def stored_bytes(home):
    return b"".join(path.read_bytes() for path in (home / "documents").iterdir()).lower()
