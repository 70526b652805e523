"""The HTTP server. It listens on loopback and serves the page and its WebSocket to those who have the user's token.

The page never sends its token when it connects, since by then another account may be listening on the port. It signs a
challenge instead, which is new at each start.
"""

import asyncio
import base64
import errno
import hashlib
import hmac
import json
import secrets
import socket
import struct
from collections.abc import Callable
from contextlib import suppress

from aiohttp import WSCloseCode, WSMsgType, web
from aiohttp.typedefs import Handler

from hittable.errors import HittableError, InvalidValueError
from hittable.viewer import commands
from hittable.viewer.messages import Frame
from hittable.viewer.page_files import page_file, page_script
from hittable.viewer.secret import signature, token_for
from hittable.viewer.session import Page, Session

_ADDRESS = "127.0.0.1"
_HEARTBEAT_SECONDS = 30.0
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer"}


async def serve(session: Session, port: int, announce: Callable[[str], None]) -> None:
    """Serve the session until cancelled. Port 0 is any that is free; `announce` is given the address."""
    try:
        listener = socket.create_server((_ADDRESS, port))
    except OSError as error:
        cause = "Address already in use" if error.errno == errno.EADDRINUSE else error.strerror or error
        raise HittableError(f"cannot listen on port {port}: {cause}; choose another, or leave the port out") from None
    with listener:
        port = listener.getsockname()[1]
        token = token_for(port)
        runner = web.AppRunner(_application(session, port, token), access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            announce(f"http://{_ADDRESS}:{port}/?token={token}")
            await session.run()
        finally:
            await runner.cleanup()


def _application(session: Session, port: int, token: str) -> web.Application:
    html, policy = _page()
    challenge = secrets.token_hex(32)
    hosts = {name if port == 80 else f"{name}:{port}" for name in (_ADDRESS, "localhost")}

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        """Refuse other sites' requests. Any can make a browser send here, even under its own name (DNS rebinding)."""
        host, origin = request.headers.get("Host", "").lower(), request.headers.get("Origin")
        if host not in hosts:
            raise web.HTTPForbidden(text=f"This server answers only at http://{_ADDRESS}:{port}/\n")
        is_embedded = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and (
            request.headers.get("Sec-Fetch-Dest") != "document"  # a link to the page is harmless
        )
        if is_embedded or (origin != f"http://{host}" and (origin is not None or request.path == "/socket")):
            raise web.HTTPForbidden(text="This server answers only its own page.\n")
        return await handler(request)

    async def give_challenge(_: web.Request) -> web.Response:
        return web.Response(text=challenge, headers=_HEADERS)

    async def page(request: web.Request) -> web.Response:
        _require(request, "token", token)
        return web.Response(text=html, content_type="text/html", headers=_HEADERS | {"Content-Security-Policy": policy})

    async def connect(request: web.Request) -> web.WebSocketResponse:
        _require(request, "signature", signature(token.encode(), challenge))
        connection = web.WebSocketResponse(max_msg_size=commands.LONGEST, compress=False, heartbeat=_HEARTBEAT_SECONDS)
        await connection.prepare(request)
        await _receive_commands(session, connection)
        return connection

    application = web.Application(middlewares=[guard])
    application.add_routes([web.get("/", page), web.get("/challenge", give_challenge), web.get("/socket", connect)])
    return application


def _require(request: web.Request, parameter: str, expected: str) -> None:
    if not hmac.compare_digest(request.query.get(parameter, "").encode(errors="replace"), expected.encode()):
        raise web.HTTPForbidden(text="Open the whole address that the viewer printed, with its token.\n")


async def _receive_commands(session: Session, connection: web.WebSocketResponse) -> None:
    page = session.join()
    sender = asyncio.create_task(_send_updates(session, page, connection))
    try:
        async for message in connection:
            if message.type is not WSMsgType.ERROR:
                session.handle(page, *commands.parsed(message.data))
    except InvalidValueError as error:
        await connection.close(code=WSCloseCode.POLICY_VIOLATION, message=str(error).encode())
    finally:
        sender.cancel()
        session.leave(page)


async def _send_updates(session: Session, page: Page, connection: web.WebSocketResponse) -> None:
    with suppress(ConnectionError):
        async for update in session.updates(page):
            if isinstance(update, Frame):
                facts = json.dumps(update.facts).encode()
                await connection.send_bytes(struct.pack("<I", len(facts)) + facts + update.pixels)
            else:
                await connection.send_json(update)


def _page() -> tuple[str, str]:
    """Return the page as one HTML document, and a content security policy that allows only its own script."""
    style, script = page_file("viewer.css"), page_script("socket.js")
    body = f'{page_file("viewer.html")}<script type="module">{script}</script>'
    html = page_file("page.html").replace("<style></style>", f"<style>{style}</style>").replace("<main></main>", body)
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return html, policy


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
