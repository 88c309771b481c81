"""The HTTP side of Pente. `app.create_app` builds it, and `server.run` serves it."""
