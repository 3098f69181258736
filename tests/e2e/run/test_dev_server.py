"""A real dev server lives inside, in two worktrees at once."""

import json
import os
import re

from harness import NODE_TOOLS
from internet import Internet

VITE = NODE_TOOLS / "lib/node_modules/vite/bin/vite.js"
APP = {".gitignore": "node_modules\n", "package.json": '{"type": "module"}\n',
       "index.html": '<script type="module" src="/main.js"></script>\n',
       "main.js": 'console.log("first"); import.meta.hot.accept();\n'}

# What a browser does: load the module, wait on the WebSocket, and load the module again.
BROWSER = """
import socket, sys, urllib.request
def load():
    print(urllib.request.urlopen(f"http://localhost:{sys.argv[1]}/main.js").read().decode())
def wait_for(text, seen=b""):
    while text not in seen:
        seen += channel.recv(4096) or sys.exit("the WebSocket was closed")
load()
channel = socket.create_connection(("localhost", sys.argv[1]))
channel.sendall(b"GET / HTTP/1.1\\r\\nHost: localhost\\r\\nConnection: Upgrade\\r\\n"
                b"Upgrade: websocket\\r\\nSec-WebSocket-Version: 13\\r\\n"
                b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\\r\\n"
                b"Sec-WebSocket-Protocol: vite-hmr\\r\\n\\r\\n")
wait_for(b'"connected"')
print("connected", flush=True)
wait_for(b'"js-update"')
load()
"""


def test_vite_reloads_an_edit_through_a_published_port_in_two_worktrees(site):
    Internet(site)
    first = site.repository("a", APP)
    checkouts, browsers = [first, first.worktree("b")], []
    for checkout in checkouts:
        server = checkout.start("node", VITE, flags=f"--follow --publish 5173 --ro {NODE_TOOLS}",
                                env={"PATH": os.environ["PATH"], "NO_COLOR": "1"})
        said = ""
        while not (port := re.search(r"published at localhost:(\d+)", said)):
            said = os.fsdecode(server.popen.stderr.readline())
            assert said
        server.expect("Local:")
        browsers.append(checkout.spawn("python3", "-c", BROWSER, port[1]).expect("connected"))
    for checkout in checkouts:
        checkout.edit("main.js", "first", f"edited in {checkout.path.name}")
    for checkout, browser in zip(checkouts, browsers):
        before, after = browser.finish().stdout.split("connected\n")
        assert json.dumps("first") in before
        assert json.dumps(f"edited in {checkout.path.name}") in after
