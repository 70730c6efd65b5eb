"""What describes an object, as the headers that give it to a successor."""

from urllib.parse import quote, urlencode

from tffs_http.messages import Response
from tffs_s3.api import Api, Call
from tffs_s3.publishing import TOKEN

_DESCRIPTIVE = (
    "content-type",
    "content-encoding",
    "content-language",
    "content-disposition",
    "cache-control",
    "expires",
)


def described_by(response: Response) -> dict[str, str]:
    return {
        name: value
        for name, value in response.headers.items()
        if name in _DESCRIPTIVE or (name.startswith("x-amz-meta-") and name != TOKEN)
    }


def tags_of(api: Api, path: str, response: Response) -> dict[str, str]:
    """A reply counts the tags only for a caller who may read them."""
    if response.headers.get("x-amz-tagging-count", "0") == "0":
        return {}
    found = api.fetch_xml(Call("GET", path, {"tagging": ""}, root="Tagging"))
    tags = [(tag.findtext("Key", ""), tag.findtext("Value", "")) for tag in found.iter("Tag")]
    return {"x-amz-tagging": urlencode(tags, quote_via=quote)} if tags else {}
