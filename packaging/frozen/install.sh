#!/bin/sh
# Adds this copy of Sayso to the user's menu and to ~/.local/bin: ./install.sh [--remove]
set -eu

here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd -P)
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$data/applications/sayso.desktop
icon=$data/icons/hicolor/scalable/apps/sayso.svg
link=$HOME/.local/bin/sayso

# A `sayso` that pip or pipx put there is not ours to replace.
link_is_ours() {
    [ -L "$link" ] && { [ ! -e "$link" ] || [ -d "$(dirname -- "$(readlink -- "$link")")/_internal" ]; }
}

case ${1-} in
--remove)
    rm -f -- "$entry" "$icon"
    if link_is_ours; then rm -- "$link"; fi
    echo "Sayso is out of the menu. Your settings and conversations are kept."
    exit
    ;;
?*)
    echo "Usage: $0 [--remove]" >&2
    exit 2
    ;;
esac

mkdir -p -- "${entry%/*}" "${icon%/*}" "${link%/*}"
cp -- "$here/_internal/sayso_resources/icons/sayso.svg" "$icon"
# The format escapes twice: once as a quoted argument, and again as a value.
quoted=$(printf %s "$here/sayso" | sed -e 's/[\\"`$]/\\&/g' -e 's/\\/\\\\/g' -e 's/%/%%/g')
{
    grep -v '^Exec=' -- "$here/sayso.desktop"
    printf 'Exec="%s"\n' "$quoted"
} >"$entry"
if link_is_ours || [ ! -e "$link" ]; then
    ln -sf -- "$here/sayso" "$link"
else
    printf '%s is another installation, and was left as it is.\n' "$link" >&2
fi
echo "Sayso is in the menu. If you move this folder, run this again."
