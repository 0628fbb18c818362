"""The manual. It is installed with the app, so that Help needs no network."""
