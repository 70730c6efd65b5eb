"""A write whose reply was lost tells its own object from a rival's."""

import pytest

import tffs
from tests.support import faults
from tests.support.s3_data import PART, noise, same
from tests.support.servers import wait_until
from tests.support.uploads import live_uploads

BIG = noise(PART + 1000)
PUBLISHING = ("PutObject", "CompleteMultipartUpload")
each_size = pytest.mark.parametrize("data", [b"mine", BIG], ids=["small", "multipart"])


def rival_writes(bucket, data):
    def fault(request, forward):
        bucket.put("a", data)
        return faults.drop_request(request, forward)

    return fault


@each_size
@pytest.mark.parametrize("condition", ["none", "x", "if_version"])
def test_a_write_that_took_effect_succeeds(any_rig, data, condition):
    client, url = any_rig.client, any_rig.url("a")
    options = {"mode": "x"} if condition == "x" else {}
    if condition == "if_version":
        options["if_version"] = client.write_bytes(url, b"old")
    rule = any_rig.server.inject(faults.drop_reply, PUBLISHING)
    version = client.write_bytes(url, data, part_size=PART, **options)
    assert rule.hits == 1
    assert version == client.stat(url).version
    assert same(any_rig.bucket.get("a"), data)


def test_an_append_happens_once(any_rig):
    any_rig.bucket.put("a", b"one ")
    any_rig.server.inject(faults.drop_reply, "PutObject")
    any_rig.client.write_bytes(any_rig.url("a"), b"two", mode="a")
    assert any_rig.bucket.get("a") == b"one two"


@each_size
def test_a_rival_with_the_same_bytes_is_still_the_winner(rig, data):
    rig.server.inject(rival_writes(rig.bucket, data), PUBLISHING)
    with pytest.raises(FileExistsError):
        rig.client.write_bytes(rig.url("a"), data, mode="x", part_size=PART)
    assert rig.client.list_uploads(rig.url("a")) == []


def test_an_upload_that_someone_aborted_is_no_success(rig):
    def aborted(request, forward):
        upload_id = request.query["uploadId"]
        rig.bucket.admin.abort_multipart_upload(Bucket=request.bucket, Key="a", UploadId=upload_id)
        return faults.drop_request(request, forward)

    rig.bucket.put("a", b"old")
    rig.server.inject(aborted, "CompleteMultipartUpload")
    with pytest.raises(OSError, match="NoSuchUpload"):
        rig.client.write_bytes(rig.url("a"), BIG, part_size=PART)


def test_an_outcome_that_cannot_be_known_is_said_to_be_so(rig):
    rig.server.always(faults.deny_reading)
    rig.server.inject(faults.drop_reply, "PutObject")
    with pytest.raises(OSError, match="may have taken effect"):
        rig.client.write_bytes(rig.url("a"), b"mine", mode="x")
    rig.server.always(faults.drop_reply, "PutObject")
    with pytest.raises(ConnectionError, match="may have taken effect"):
        rig.client.write_bytes(rig.url("b"), b"mine")


def test_the_upload_of_a_lost_create_is_aborted(any_rig):
    any_rig.server.inject(faults.drop_reply, "CreateMultipartUpload", times=2)
    any_rig.client.write_bytes(any_rig.url("a"), BIG, part_size=PART)
    assert any_rig.client.list_uploads(any_rig.url("a")) == []


def test_throttling_never_costs_another_writer_its_upload(rig):
    theirs = rig.bucket.admin.create_multipart_upload(Bucket=rig.bucket.name, Key="a")["UploadId"]
    rig.server.inject(faults.throttle, "CreateMultipartUpload")
    rig.client.write_bytes(rig.url("a"), BIG, part_size=PART)
    assert [upload.id for upload in rig.client.list_uploads(rig.url("a"))] == [theirs]


def test_a_lost_create_spares_an_older_upload(rig):
    def backdated(request, forward):
        reply = forward(request)
        before, found, rest = reply.body.partition(theirs.encode())
        reply.body = before + found + rest.replace(b"<Initiated>2", b"<Initiated>1", 1)
        return reply

    theirs = rig.bucket.admin.create_multipart_upload(Bucket=rig.bucket.name, Key="a")["UploadId"]
    rig.server.inject(faults.drop_request, "CreateMultipartUpload")
    rig.server.inject(backdated, "ListMultipartUploads")
    rig.client.write_bytes(rig.url("a"), BIG, part_size=PART)
    assert [upload.id for upload in rig.client.list_uploads(rig.url("a"))] == [theirs]


def test_a_copy_knows_its_own_result_where_the_store_checks_the_target(rig):
    rig.bucket.put("a", b"hello")
    rig.server.inject(faults.drop_reply, "CopyObject")
    rig.server.inject(faults.error(412, "PreconditionFailed"), "CopyObject", nth=2)
    rig.client.rename(rig.url("a"), rig.url("b"))
    assert rig.bucket.keys() == ["b"]


@pytest.mark.parametrize(("rival", "error"), [("a", tffs.FileChangedError), ("b", FileExistsError)])
def test_a_refused_copy_names_the_end_that_changed(rig, rival, error):
    def refuse(request, forward):
        rig.bucket.put(rival, b"rival")
        return faults.error(412, "PreconditionFailed")(request, forward)

    rig.bucket.put("a", b"hello")
    rig.server.inject(refuse, "CopyObject")
    with pytest.raises(error) as caught:
        rig.client.copy(rig.url("a"), rig.url("b"))
    assert caught.value.filename == rig.url(rival)


def test_an_upload_that_has_just_ended_does_not_save_a_stray(rig):
    rig.bucket.admin.create_multipart_upload(Bucket=rig.bucket.name, Key="a")
    rig.server.inject(faults.drop_reply, "CreateMultipartUpload")
    rig.server.inject(faults.error(404, "NoSuchUpload"), "ListParts")
    rig.client.write_bytes(rig.url("a"), BIG, part_size=PART)
    assert len(rig.client.list_uploads(rig.url("a"))) == 1


def test_a_delete_is_not_believed_on_empty_200s_alone(rig):
    rig.bucket.put("a", b"data")
    rig.server.inject(faults.internal_error, "DeleteObject")
    rig.server.inject(faults.empty_200, "DeleteObject", nth=2, times=3)
    rig.client.remove(rig.url("a"))
    assert rig.bucket.keys() == []


def test_an_abort_is_repeated_until_the_upload_is_gone(rig):
    rig.server.inject(faults.error(204), "AbortMultipartUpload", times=2)
    with rig.client.open(rig.url("a"), "wb", part_size=PART) as file:
        file.write(BIG)
        wait_until(lambda: "UploadPart" in rig.server.operations())
        file.abort()
    assert live_uploads(rig.url("a")) == []
