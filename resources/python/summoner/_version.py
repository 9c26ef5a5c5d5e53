# The release of Summoner whose API and wire format this package follows.
__version__ = "1.3.0"
