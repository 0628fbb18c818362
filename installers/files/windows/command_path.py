"""`add FOLDER` and `remove FOLDER` edit the user's PATH, which NSIS would cut at 1,024 letters."""

import sys
import winreg

assert sys.platform == "win32"

action, folder = sys.argv[1:]
with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
    try:
        path, kind = winreg.QueryValueEx(key, "Path")
    except FileNotFoundError:
        path, kind = "", winreg.REG_EXPAND_SZ
    entries = [each for each in path.split(";") if path and each.lower() != folder.lower()]
    if action == "add":
        entries.append(folder)
    if entries:
        winreg.SetValueEx(key, "Path", 0, kind, ";".join(entries))
    elif path:
        winreg.DeleteValue(key, "Path")
