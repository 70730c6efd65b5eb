"""From a URL and the options that apply to it, to a plugin's table behind the cache."""
