"""Real servers, their credentials, and where those must never turn up."""

import os
from dataclasses import replace

import pytest

import servers
from process import FAILURE
from projects import MAKE
from remotes import assert_built_here, assert_pulled, failure, keygen, transfer
from servers import ACCESS_KEY, LOOPBACK, PASSWORD, SECRET_KEY, TOKEN, USER
from stores import assert_sound, store

NETRC = f"machine {LOOPBACK} login {USER} password {PASSWORD}\n"
KEYS = {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY}


@pytest.mark.parametrize("server", servers.S3_SERVERS)
def test_s3(world, tmp_path, server):
    flags = "--remote s3://builds/some/prefix"
    bulk = "all: out/bulk\nout/bulk:\n\tmkdir out; head -c5M /dev/urandom > $@\n"
    ci = world.start({**MAKE, "Makefile": MAKE["Makefile"] + bulk})
    ci.run("make")
    with servers.S3_SERVERS[server](tmp_path) as s3:
        anonymous = {"AWS_ENDPOINT_URL": s3.endpoint}
        right = {**anonymous, **KEYS}
        wrong = {**right, "AWS_SECRET_ACCESS_KEY": "wrong-c4n4ry"}
        for env in (wrong, anonymous):
            assert "403" in failure(ci, "push", flags, env=env)
        transfer(ci, "push", flags, env=right)
        session = {**anonymous, **s3.session()}
        assert transfer(ci, "push", flags, env=session)["sent_bytes"] < 100_000
        assert "403" in failure(ci, "push", flags, env={**session, "AWS_SESSION_TOKEN": None})
        assert "NoSuchBucket" in failure(ci, "push", "--remote s3://other", env=right)

        clone = world.clone()
        assert "403" in failure(clone, "pull", flags, env=wrong)
        assert_built_here(world.clone().run("make", flags=flags, env=wrong), warnings=1)
        clone.site.home.write(".aws/credentials", (
            "[default]\naws_access_key_id = other\naws_secret_access_key = other\n"
            f"[ci]\naws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n"))
        assert_pulled(clone.run("make", flags=flags, env={**anonymous, "AWS_PROFILE": "ci"}))
        assert clone.sh("./app; cksum out/bulk").stdout == ci.sh("./app; cksum out/bulk").stdout


def test_own_s3_refuses_a_request_that_differs_from_what_was_signed(world, tmp_path):
    ci = world.start()
    ci.run("make")
    with servers.OwnS3(tmp_path) as s3:
        flags, env = "--remote s3://builds", {**KEYS, "AWS_ENDPOINT_URL": s3.endpoint}
        wrong = {**env, "AWS_SECRET_ACCESS_KEY": "wrong"}
        assert "SignatureDoesNotMatch" in failure(ci, "push", flags, env=wrong)
        assert os.listdir(tmp_path) == []
        transfer(ci, "push", flags, env=env)
        put = next(request for request in reversed(s3.requests) if request.method == "PUT")
        assert s3.refusal(put) is None
        for change in ({"method": "GET"}, {"path": put.path + "x"}, {"body": put.body + b"x"}):
            assert "SignatureDoesNotMatch" in s3.refusal(replace(put, **change)).body, change


def test_s3_session_token_and_region_are_signed(world):
    """Amazon insists on both, which MinIO's acceptance does not prove."""
    env = {**KEYS, "AWS_SESSION_TOKEN": "session/c4n4ry+=", "AWS_REGION": "eu-north-1",
           "AWS_ENDPOINT_URL_S3": world.server.url, "AWS_ENDPOINT_URL": f"{world.url}/unused",
           "BERTH_REMOTE_TOKEN": TOKEN}
    flags = "--remote s3://bucket/prefix"
    world.start().run("make", flags=f"{flags} --push", env=env)
    assert_pulled(world.clone().run("make", flags=flags, env=env))
    for request in world.server.requests:
        assert request.path.startswith("/bucket/prefix/v1/")
        assert request.headers["x-amz-security-token"] == "session/c4n4ry+="
        assert "x-amz-security-token" in request.signed_headers(SECRET_KEY)
        assert "/eu-north-1/s3/" in request.headers["Authorization"]


def test_nginx(site, world, tmp_path):
    ci = world.start()
    ci.run("make")
    with servers.nginx(tmp_path) as nginx:
        basic = f"--remote {nginx.http}/basic/app/"
        assert "401" in failure(ci, "push", basic)
        site.home.write(".netrc", NETRC, mode=0o600)
        transfer(ci, "push", basic)
        clone = world.clone()
        wrong = clone.site.root.write("wrong", NETRC.replace("password-", "wrong-"))
        assert "401" in failure(clone, "pull", basic, env={"NETRC": wrong})
        assert_pulled(clone.run("make", flags=basic,
                                env={"NETRC": clone.site.root.write("right", NETRC)}))

        bearer = f"--remote {nginx.https}/bearer"
        authority = world.commons.write("authority.pem", nginx.authority.read_text())
        token = {"BERTH_REMOTE_TOKEN": TOKEN}
        env = {**token, "CURL_CA_BUNDLE": authority}
        assert "certificate" in failure(ci, "push", bearer, env=token)
        assert "certificate" in failure(ci, "push", f"--remote {nginx.misnamed}/open", env=env)
        assert "401" in failure(ci, "push", bearer, env={**env, "BERTH_REMOTE_TOKEN": "c4n4ry"})
        assert os.listdir(nginx.data) == ["basic"]
        transfer(ci, "push", bearer, env=env)
        assert_built_here(world.clone().run("make", flags=bearer, env=token), warnings=1)
        assert_pulled(world.clone().run("make", flags=bearer,
                                        env={**token, "SSL_CERT_FILE": authority}))


def test_directory_is_written_under_the_umask(world):
    flags = f"--remote file://{world.remote.path}"
    world.start().run("make", flags=f"{flags} --push", umask=0o002)
    assert {(path.is_dir(), path.stat().st_mode & 0o777) for path in world.remote.path.rglob("*")
            } == {(True, 0o775), (False, 0o664)}
    assert_pulled(world.clone().run("make", flags=flags))


def test_url_that_is_unknown_or_could_hold_a_secret_is_refused(world):
    ci = world.start()
    ci.run("make")
    address = world.url.removeprefix("http://")
    for url in (f"http://user:c4n4ry@{address}", f"http://{address}?key=c4n4ry", f"ftp://{address}",
                "file://relative", "s3://", address):
        result = ci.berth("push", "--remote", url, status=FAILURE,
                          env={"AWS_ENDPOINT_URL": world.server.url})
        assert result.notices and "c4n4ry" not in result.stderr
    assert world.server.connections == []


def test_credentials_reach_no_sandbox_message_report_or_store(world):
    world.start()
    _, signing = keygen(world.site.root, "key")
    key_text = max(signing["BERTH_SIGNING_KEY"].split(), key=len)
    env = {**KEYS, **signing, "AWS_SESSION_TOKEN": "session-c4n4ry", "BERTH_REMOTE_TOKEN": TOKEN,
           "AWS_ENDPOINT_URL": world.server.url}
    script = """make -s; env; ls -l /proc/self/fd
                 cat /proc/*/environ /proc/*/cmdline ~/.netrc "$HOST_HOME"/.netrc || :"""
    for url, fault in ((world.url, None), (world.url, None), ("s3://bucket", None),
                       (world.url, 403), ("s3://bucket", 400)):
        world.server.reset(lambda request: fault)
        clone = world.clone()
        clone.site.home.write(".netrc", NETRC)
        clone.site.env.update(env)
        result = clone.sh(script,
                          flags=f"--remote {url} --push --env HOST_HOME={clone.site.home.path}")
        assert "PATH=" in result.stdout and "socket:" not in result.stdout
        assert all(request.headers["Authorization"] for request in world.server.requests)
        assert (result.report["pushed"] is None) == bool(fault)
        assert_sound(clone)
        files = [path for top in (store(clone.site), world.commons.path) for path in top.rglob("*")
                 if path.is_file() and not path.is_symlink()]
        seen = [repr(result), clone.berth("explain").stdout,
                clone.berth("policy", "--json", "--remote", url).stdout,
                *(path.read_text("latin-1") for path in files)]
        assert not [text for text in seen if "c4n4ry" in text.lower() or key_text in text]
