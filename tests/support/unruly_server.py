"""A stdio server that starts fast and misbehaves on request: `unruly_server.py [HABIT...]`."""

import json
import os
import signal
import subprocess
import sys
import time

HABITS = sys.argv[1:]
TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("pid", "die", "hang")]


def result_of(method, params):
    if method == "initialize":
        info = {"name": "unruly", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        return {"tools": [{"name": "odd", "inputSchema": 5}] if "bad-list" in HABITS else TOOLS}
    if params["name"] == "die":
        sys.exit("out of memory")
    if params["name"] == "hang":
        time.sleep(600)
    return {"content": [{"type": "text", "text": str(os.getpid())}]}


def main():
    if "stubborn" in HABITS:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
    for line in sys.stdin:
        if "junk" in HABITS:
            sys.stdout.buffer.write(b"Listening\xff...\n{}\n")
        message = json.loads(line)
        if "id" in message and "mute" not in HABITS:
            result = result_of(message["method"], message.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}))
        sys.stdout.flush()
    if "stubborn" in HABITS:
        time.sleep(120)


if __name__ == "__main__":
    main()
