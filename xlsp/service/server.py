"""Running the application in uvicorn, with its socket and signals."""

import asyncio
import logging
import signal
import socket
from types import FrameType

import uvicorn
import uvloop

from xlsp.errors import XlspError
from xlsp.service.app import create_app
from xlsp.service.dispatcher import Dispatcher
from xlsp.service.settings import ServiceSettings
from xlsp.service.worker import CONTEXT, ModelSource

log = logging.getLogger(__name__)
SHUTDOWN_TIMEOUT_SECONDS = 60  # for the requests in flight


class Server(uvicorn.Server):
    def __init__(self, source: ModelSource, settings: ServiceSettings) -> None:
        self.dispatcher = Dispatcher(source, settings)
        config = uvicorn.Config(
            create_app(self.dispatcher, settings),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
        )
        super().__init__(config)
        self.listener = _bind_socket(settings.host, settings.port)
        host, port = self.listener.getsockname()[:2]
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    async def serve_model(self) -> None:
        """Load the model, and serve it until `should_exit` is set."""
        with self.listener:
            async with self.dispatcher.run_workers():
                await self.serve([self.listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        log.info("Serving %s at %s", self.dispatcher.source.path, self.url)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """uvicorn's handler raises the signal again after the shutdown, so the status is not 0."""
        self.force_exit = self.should_exit and sig == signal.SIGINT
        self.should_exit = True


def run_service(source: ModelSource, settings: ServiceSettings) -> None:
    """Serve until SIGTERM or SIGINT, and then finish the requests in flight. SIGHUP reloads."""

    async def serve_with_reloading() -> None:
        server, loop = Server(source, settings), asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGHUP, server.dispatcher.reload_requested.set)
        await server.serve_model()

    CONTEXT.set_forkserver_preload(["xlsp.service.engine"])  # the workers share torch's memory
    uvloop.run(serve_with_reloading())


def _bind_socket(host: str, port: int) -> socket.socket:
    """It is bound before the model loads, to fail early, but listens only afterwards."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except (OSError, OverflowError, TypeError) as error:
        listener.close()
        raise XlspError(f"cannot listen on host {host}, port {port}: {error}") from None
    return listener
