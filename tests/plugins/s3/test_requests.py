"""The common paths cost the fewest requests."""


def test_a_small_object_is_written_in_one_request_and_read_in_one(any_rig):
    client, url = any_rig.client, any_rig.url("small")
    with client.open(url, "wb") as file:
        file.write(b"hello")
    with client.open(url, "rb") as file:
        assert file.read() == b"hello"
    assert any_rig.server.operations() == ["PutObject", "GetObject"]
