"""A Ray Serve endpoint that does nothing, with Serve's defaults but for its access log. It reads a POST's body."""

import signal
import sys

from slatewise.config import Settings
from slatewise.pipelines.cluster import keep_replica_on_node_address, ray_session


class Empty:
    def __init__(self):
        keep_replica_on_node_address()

    async def __call__(self, request):
        if request.method == "POST":
            await request.body()
        return "ok"


if __name__ == "__main__":
    with ray_session(Settings()):
        from ray import serve

        quiet = {"log_level": "WARNING", "enable_access_log": False}
        serve.start(http_options={"port": int(sys.argv[1])}, logging_config=quiet)
        serve.run(serve.deployment(Empty, max_ongoing_requests=1024, logging_config=quiet).bind())
        signal.signal(signal.SIGTERM, lambda *_: None)
        signal.pause()
