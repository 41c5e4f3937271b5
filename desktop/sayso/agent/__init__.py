"""The think, act, observe loop and the commands that steer it."""
