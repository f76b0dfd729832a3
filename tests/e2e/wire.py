"""Speaks to a manager without the client, by way of the capnp tool."""
import re
import socket
import ssl
import subprocess

from harness import PATIENCE, ROOT


def convert(formats, data, schema="message.capnp", root="Message"):
    return subprocess.check_output(
        ["capnp", "convert", formats, "--short", ROOT / "schema" / schema, root], input=data)


def frame(text):
    return convert("text:binary", text.encode())


def replies(connection, data):
    """All that the manager says before it hangs up."""
    with connection:
        connection.settimeout(PATIENCE)
        connection.sendall(data)
        return convert("binary:text", b"".join(iter(lambda: connection.recv(65536), b""))).decode()


def over_tcp(cluster):
    host, port = cluster.json("info")["address"].split(":")
    assert host == "127.0.0.1"
    return socket.create_connection((host, int(port)))


def over_tls(cluster):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context.wrap_socket(over_tcp(cluster))


def locally(cluster):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(cluster.home / "run/manager.sock"))
    return connection


def token_in(credential):
    text = convert("flat:text", credential, "connection.capnp", "Credential").decode()
    return re.search(r'token = (\(identity.*signature = "(\\.|[^"\\])*"\))', text).group(1)
