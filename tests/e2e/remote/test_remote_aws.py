"""Which service S3 requests go to, and as whom. The tests' server is also the proxy for https, so a
request that is meant for Amazon ends there."""

import json
import os
import re
from unittest import mock
from urllib.parse import parse_qsl

import botocore.session
import pytest

from remotes import failure, transfer
from servers import Answer

FLAGS = "--remote s3://bucket"
SESSION = """<?xml version="1.0"?><AssumeRoleWithWebIdentityResponse xmlns="urn:sts"><Credentials>
  <AccessKeyId>WEB</AccessKeyId><SecretAccessKey>WEB-c4n4ry</SecretAccessKey>
  <SessionToken>a&amp;b</SessionToken></Credentials></AssumeRoleWithWebIdentityResponse>"""


def keys(name):
    return f"aws_access_key_id = {name}\naws_secret_access_key = {name}-c4n4ry\n"


def printing(**fields):
    return f"credential_process = echo '{json.dumps(fields)}'\n"


PROCESS = printing(Version=1, AccessKeyId="PROCESS", SecretAccessKey="PROCESS-c4n4ry",
                   SessionToken="token")
VARIABLES = {"AWS_ACCESS_KEY_ID": "VARIABLE", "AWS_SECRET_ACCESS_KEY": "VARIABLE-c4n4ry"}
CI = {"AWS_PROFILE": "ci"}


@pytest.fixture
def ci(world):
    world.site.env.update(https_proxy=world.server.url, AWS_ENDPOINT_URL=world.server.url)
    return world.start()


def pull(world, ci, config="", credentials="", env=None, fault=lambda request: None):
    """The message of a pull from an empty remote."""
    ci.site.home.populate({".aws/config": config, ".aws/credentials": credentials})
    world.server.reset(fault)
    return failure(ci, "pull", FLAGS, env=env)


def signer(request):
    """The key's id, the region and the token of a request whose signature is right."""
    name, region = re.search(r"=(\w+)/\d+/(.*?)/s3/", request.headers["Authorization"]).groups()
    assert request.signed_headers(f"{name}-c4n4ry")
    return name, region, request.headers["x-amz-security-token"]


def ask_botocore(site, env):
    env = {"HOME": str(site.home.path), "AWS_EC2_METADATA_DISABLED": "true", **env}
    with mock.patch.dict(os.environ, env, clear=True):
        session = botocore.session.Session()
        found = session.get_credentials()
        return found.access_key, session.get_config_variable("region") or "us-east-1", found.token


def test_keys_and_region_are_those_that_botocore_takes(world, ci):
    both = f"[default]\nregion = aa-1\n{keys('DEFAULT')}[profile ci]\nregion=bb-1\n{keys('CI')}"
    for config, credentials, env in [
        (both, "", {}),
        (both, "", CI),
        (both, "", {"AWS_DEFAULT_PROFILE": "ci", "AWS_DEFAULT_REGION": "cc-1"}),
        (both, "", {**CI, **VARIABLES}),
        (both + "aws_session_token = other\n", f"[ci]\nregion = dd-1\n{keys('FILE')}", CI),
        (both + PROCESS, "", CI),
        (both + PROCESS, f"[ci]\n{keys('FILE')}aws_session_token = a;b#c=\n", CI),
        (both, f"[ci]\n{PROCESS}", CI),
        (both + "sso_account_id = 1\nrole_arn = a\n", "", {**CI, **VARIABLES}),
        (f"[ci]\n{keys('BARE')}[profile  'ci'] ; note\n{keys('QUOTED')}", "", CI),
        (f"{both}[profile default]\n{keys('LATER')}", "", {}),
        (f"[default]\ns3 =\n  region = ee-1\n\n  # note\n  a = b\n{keys('NESTED')}", "", {}),
        ("[DEFAULT]\nregion = ff-1\n[default]\r\n  AWS_Access_Key_ID:\xa0TYPED \r\n"
         "  aws_secret_access_key\t=TYPED-c4n4ry", "", {}),
        ("", "", {"AWS_CONFIG_FILE": "~/other"}),
    ]:
        ci.site.home.write("other", both)
        pull(world, ci, config, credentials, env)
        assert signer(world.server.requests[0]) == ask_botocore(ci.site, env), (config, env)


def test_endpoints_in_their_order(world, ci):
    url = world.server.url
    plain = f"\ufeff[default]\n{keys('A')}region = eu-north-1\n"
    plugin = f"{plain}s3 =\n  endpoint_url = {url}/plugin\n"
    profile = f"{plugin}endpoint_url = {url}/profile/\n"
    other = f"{profile}services = x\n[services x]\nsts =\n  endpoint_url = {url}/sts\n"
    services = f"{other}s3 =\n  endpoint_url = {url}/services\n"
    general = {"AWS_ENDPOINT_URL": f"{url}/general"}
    amazon = "bucket.s3.eu-north-1.amazonaws.com:443"
    for config, env, start in [
        (plain, {}, amazon), (plugin, {}, "/plugin/bucket/"), (other, {}, "/profile/bucket/"),
        (services, {}, "/services/bucket/"), (services, general, "/general/bucket/"),
        (services, {**general, "AWS_ENDPOINT_URL_S3": f"{url}/s3"}, "/s3/bucket/"),
        (services, {**general, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "True"}, amazon),
        (plain, {"AWS_REGION": "cn-1", "AWS_DEFAULT_REGION": "a"},
         "bucket.s3.cn-1.amazonaws.com.cn"),
    ]:
        pull(world, ci, config, env={"AWS_ENDPOINT_URL": None, **env})
        assert {request.path[:len(start)] for request in world.server.requests} == {start}


def test_web_identity(world, ci):
    token = ci.site.home.write("token", "jwt+c4n4ry&\n")
    variables = {"AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ROLE_ARN": "arn:role/a"}
    profile = f"[default]\nweb_identity_token_file = {token}\nrole_arn = arn:role/a\n"
    for config, env in (("", variables), (profile, {})):
        pull(world, ci, config, f"[default]\n{keys('FILE')}",
             {**env, "AWS_ENDPOINT_URL_STS": f"{world.server.url}/sts"},
             lambda request: Answer(200, SESSION) if request.method == "POST" else None)
        asked, first, *_ = world.server.requests
        assert (asked.path, asked.headers["Authorization"]) == ("/sts", None)
        assert asked.headers["Content-Type"] == "application/x-www-form-urlencoded"
        assert dict(parse_qsl(asked.body.decode())) == {
            "Action": "AssumeRoleWithWebIdentity", "Version": "2011-06-15", "RoleArn": "arn:role/a",
            "RoleSessionName": "berth", "WebIdentityToken": "jwt+c4n4ry&"}
        assert signer(first) == ("WEB", "us-east-1", "a&b")
    for answer, said in ((Answer(400, "<Code>ExpiredToken</Code>c4n4ry"), "ExpiredToken"),
                         (Answer(200, "c4n4ry"), "no keys"), (Answer(200), "no keys")):
        assert said in pull(world, ci, profile + keys("A"), fault=lambda request: answer)
        assert len(world.server.requests) == 1


def test_profile_that_cannot_be_used_sends_nothing(world, ci):
    for settings, said in [
        (f"role_arn = a\nsource_profile = default\n{keys('A')}", "role_arn"),
        (f"sso_session = a\nsso_account_id = 1\n{keys('A')}", "SSO"),
        ("region = aa-1\n", "no credentials"),
        (f"credential_process = false\n{keys('A')}", "credential_process failed"),
        ("credential_process = /missing\n", "/missing"),
        (printing(Version=2, AccessKeyId="A", SecretAccessKey="c4n4ry"), "Version 1"),
        ("web_identity_token_file = /missing\nrole_arn = a\n", "/missing"),
        ("aws_access_key_id = A\n", "go together"),
        ("region = aa-1\n  aws_secret_access_key = c4n4ry\n", "indented"),
        (f"{keys('A')}c4n4ry\n", "line 6"),
        (keys("A") * 2, "repeats"),
        (f"{keys('A')}services = x\n", "[services x]"),
        (f"{keys('A')}services = x\n[services x]\ns3 =\nendpoint_url = a\n", "indented"),
        (f"{keys('A')}endpoint_url = host\n", "https://"),
    ]:
        config = f"[default]\n{keys('OTHER')}"
        assert said in pull(world, ci, f"[profile ci]\n\n\n{settings}{config}",
                            env={**CI, "AWS_ENDPOINT_URL": None})
        assert world.server.connections == []
    assert "[profile ci]" in pull(world, ci, f"[ci]\n{keys('A')}", env={**CI, **VARIABLES})


def test_credential_process_loads_nothing_from_the_checkout(world, ci):
    ci.write("keys", json.dumps({"Version": 1, "AccessKeyId": "A", "SecretAccessKey": "b"}))
    assert "failed" in pull(world, ci, "[default]\ncredential_process = cat keys\n")
    pull(world, ci, f"[default]\ncredential_process = cat {ci / 'keys'}\n")
    assert world.server.requests


def test_refusals_name_their_cause(world, ci):
    assert "no AWS credentials" in pull(world, ci, fault=lambda request: 403)
    assert "their rights" in pull(world, ci, env=VARIABLES, fault=lambda request: 403)
    for answer in (Answer(301, headers=[("X-Amz-Bucket-Region", "eu-west-3")]),
                   Answer(400, "<Error><Region>eu-west-3</Region></Error>")):
        assert "AWS_REGION=eu-west-3" in pull(world, ci, env=VARIABLES, fault=lambda _: answer)


def test_request_timeout_is_tried_again(world, ci):
    ci.run("make")
    answers = [Answer(400, "<Error><Code>RequestTimeout</Code></Error>")]
    world.server.reset(lambda request: answers.pop() if request.body and answers else None)
    transfer(ci, "push", FLAGS, env=VARIABLES)
    assert not answers
