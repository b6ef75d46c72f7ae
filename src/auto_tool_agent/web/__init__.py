"""The web page. It only calls the API and listens to its events."""
