"""An HTTP server on the given address. It prints its URL, and at SIGTERM how many requests came."""
import http.server
import itertools
import signal
import sys
import threading

counter = itertools.count()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        next(counter)
        self.wfile.write(b"HTTP/1.1 204 No Content\r\n\r\n")


signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
server = http.server.ThreadingHTTPServer((sys.argv[1], 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"http://{sys.argv[1]}:{server.server_port}/", flush=True)
signal.sigwait([signal.SIGTERM])
print(next(counter))
