"""The user's choice of registries holds inside, and the tokens stay out."""

from xml.etree import ElementTree

import pytest

from projects import CARGO, manifest

HOST = "localhost:9"
BACKENDS = pytest.mark.parametrize("backend", ["namespaces", "shim", "landlock"])


def assert_no_token(checkout, flags):
    script = 'env; cat ~/.npmrc ~/.pip/pip.conf ~/.yarnrc* ~/.config/uv/uv.toml ' \
        '"$npm_config_userconfig" "$PIP_CONFIG_FILE" "$CARGO_HOME/config.toml" || true'
    seen = checkout.sh(script, flags=flags).stdout
    assert HOST in seen and "CANARY" not in seen
    return seen


@BACKENDS
def test_npm_and_pip(site, text, backend):
    site.home.populate({
        ".npmrc": f'\ufeff; mine\r\n @acme:registry = "http://me:CANARY@{HOST}/acme/"\r\n'
                  f"//{HOST}/:_authToken=CANARY\r\n_auth=CANARY\r\n",
        ".config/pip/pip.conf": f"[global]\nIndex_URL: http://CANARY@{HOST}/simple\n"
                                f"extra-index-url =\n  http://a:CANARY@{HOST}/a\n"
                                f"  # old\n  http://{HOST}/b?token=CANARY\n"})
    flags = f"--net --backend {backend}"
    said = text.sh("npm config get @acme:registry; python3 -m pip config list", flags=flags).stdout
    assert f"http://{HOST}/acme/\n" in said
    assert f"global.index-url='http://{HOST}/simple'" in said
    assert f"global.extra-index-url='http://{HOST}/a http://{HOST}/b'" in said
    assert_no_token(text, flags)


def test_npms_other_spellings(site, text):
    site.home.populate({
        ".npmrc": "ignore-scripts\nprefix=~/global\n@a:registry=${FEED}/a\n@b:registry=${KEY}\n",
        "global/etc/npmrc": f"registry=http://{HOST}/global\n_auth=CANARY\n@a:registry=weaker\n",
        "node/bin/node": "", "node/etc/npmrc": f"registry=http://{HOST}/node\n_auth=CANARY\n"})
    env = {"FEED": f"http://me:CANARY@{HOST}", "KEY": "CANARY",
           "PATH": f"{site.env['PATH']}:{site.home / 'node/bin'}"}
    seen = text.sh(f"cat ~/.npmrc {site.home / 'node/etc/npmrc'}", env=env).stdout
    assert seen.split() == [
        "ignore-scripts=true", f"@a:registry=http://{HOST}/a", "@b:registry=${KEY}",
        f"registry=http://{HOST}/global", f"registry=http://{HOST}/node"]


def test_file_that_a_variable_names_replaces_the_users(site, text):
    site.home.write(".config/pip/pip.conf", f"[global]\nindex-url=http://{HOST}/user\n")
    site.root.write("pip.conf", f"[global]\nextra-index-url=http://{HOST}/named\n")
    show = "cat ~/.pip/pip.conf || true"
    assert text.sh(show, env={"PIP_CONFIG_FILE": "/dev/null"}).stdout == ""
    seen = text.sh(show, env={"PIP_CONFIG_FILE": "../pip.conf"}).stdout
    assert "/named" in seen and "/user" not in seen


def test_projects_ignored_settings_are_named(site):
    a = site.repository("a", {".gitignore": ".npmrc\n", ".yarnrc": "", "sub/file": ""})
    a.write(".npmrc", f"registry=http://{HOST}\n")
    assert a.run("true", cwd="sub", flags="--net").notices.endswith("add --input ../.npmrc")
    assert a.run("true", flags="--net --input .npmrc").notices == ""


def test_certificates_come_in_unless_a_key_is_with_them(site, text):
    certificate = "-----BEGIN CERTIFICATE-----\n"
    site.home.populate({".npmrc": "cafile=~/npm.pem\n", "npm.pem": certificate,
                        "ca.pem": certificate, "both.pem": certificate + "PRIVATE KEY"})
    env = {"SSL_CERT_FILE": str(site.home / "ca.pem"), "PIP_CERT": str(site.home / "both.pem")}
    result = text.sh("cat $SSL_CERT_FILE $(cut -d= -f2 ~/.npmrc); test ! -e $PIP_CERT",
                     flags="--net", env=env)
    assert result.stdout == certificate * 2 and "both.pem" in result.notices


def test_proxy_with_a_login_is_named(text):
    env = {"https_proxy": f"http://me:CANARY@{HOST}"}
    result = text.run("env", flags="--net", env=env)
    assert "--env https_proxy" in result.notices and "CANARY" not in result.stdout + result.stderr
    assert text.run("true", flags="--net --env https_proxy", env=env).notices == ""


def test_gos_build_settings_apply_to_a_go_project(site, text):
    site.home.write(".config/go/env", "GOFLAGS=-tags=file\nCGO_ENABLED=0\n")
    show, env = "echo $GOFLAGS $CGO_ENABLED", {"GOFLAGS": "-tags=own"}
    assert text.sh(show).stdout == "\n"
    text.write("go.mod", "")
    assert text.sh(show, env=env).stdout == "-tags=own 0\n"


def test_granted_file_brings_its_token(site, text):
    file = site.home.write(".npmrc", f"registry=http://{HOST}/\n_auth=CANARY\n")
    assert "CANARY" in text.sh("cat ~/.npmrc", flags=f"--ro {file}").stdout


def test_yarn_and_uv(site, text):
    site.home.populate({
        ".yarnrc": f'# yarn lockfile v1\n"@acme:registry" "http://{HOST}/one"\n_authToken CANARY\n',
        ".yarnrc.yml": f"npmScopes:\n  acme: {{npmRegistryServer: 'http://{HOST}/berry',\n"
                       "    npmAuthToken: CANARY}\nnpmAuthIdent: CANARY\n",
        ".config/uv/uv.toml": f"[[index]]\nurl = 'http://a:CANARY@{HOST}/uv'\ndefault = true\n"})
    seen = assert_no_token(text, "--net")
    assert all(f'"http://{HOST}/{name}"' in seen for name in ("one", "berry", "uv"))


def test_go_takes_variables_over_its_file(site, text):
    text.host("go", "env", "-w", "GOPRIVATE=example.invalid/file", "GONOSUMDB=example.invalid/sums",
              f"GOPROXY=http://me:CANARY@{HOST},direct")
    said = text.run("go", "env", "GOPRIVATE", "GONOSUMDB", "GOPROXY", flags="--net",
                    env={"GOPRIVATE": "example.invalid/me"}).stdout
    assert said.split() == ["example.invalid/me", "example.invalid/sums", f"http://{HOST},direct"]


@pytest.mark.parametrize("typed, carried", [
    ("https://me:p@ss@a.invalid/x|https://t@b.invalid,off",
     "https://a.invalid/x|https://b.invalid,off"),
    ("https://me:pa/ss,word@a.invalid:8/x", "https://a.invalid:8/x"),
    ("me:pass@a.invalid", "a.invalid"),
    ("https://a.invalid:8/feed@Local/MyCompanyPackages2/", None),
    ("https://a.invalid/x9Kq2mZ7bT4wLp8R/me/", "https://a.invalid/token-withheld/me/"),
    ("https://dl.cloudsmith.io/our-word/me/go/,https://www.myget.org:443/F/me/auth/word/go/",
     "https://dl.cloudsmith.io/token-withheld/me/go/,"
     "https://www.myget.org:443/F/me/auth/token-withheld/go/"),
    ("https://dl.cloudsmith.io/public/me/go/,https://dl.cloudsmith.io/${KEY}/me/,"
     "https://npm.fury.io/me/", None),
])
def test_secrets_are_taken_out_of_addresses(text, typed, carried):
    result = text.run("printenv", "GOPROXY", flags="--net", env={"GOPROXY": typed})
    assert result.stdout.strip() == (carried or typed)
    assert ("--env" in result.notices) == ("withheld" in result.stdout)


def test_token_is_known_in_a_path_by_its_value_elsewhere(site, text):
    site.home.write(".npmrc", f"@a:registry=http://{HOST}/CANARY-one/packages/\n"
                    f"@b:registry=http://{HOST}/CANARY-two/\n//{HOST}/:_authToken=CANARY-one\n")
    seen = text.sh("cat ~/.npmrc", env={"FEED_TOKEN": "CANARY-two", "FEED": "packages"}).stdout
    assert "/token-withheld/packages/" in seen and "CANARY" not in seen


MAVEN_SETTINGS = f"""<?xml version="1.0" encoding="UTF-8"?>
<settings xmlns="http://maven.apache.org/SETTINGS/1.2.0">
  <!-- <mirror><url>http://CANARY</url></mirror> -->
  <servers><server><id>one</id><password>CANARY</password></server></servers>
  <proxies><proxy><host>localhost</host><password>CANARY</password></proxy></proxies>
  <mirrors>
    <mirror><id>one</id><mirrorOf>*,!own</mirrorOf><url> http://me:CANARY@{HOST}/a&amp;b
    </url></mirror>
    <mirror><id>two</id><url><![CDATA[http://{HOST}/two?CANARY]]></url></mirror>
  </mirrors>
  <profiles><profile><id>ours</id><properties><key>CANARY</key></properties>
    <repositories><repository><url>http://{HOST}/own</url></repository></repositories>
  </profile></profiles>
  <activeProfiles><activeProfile>ours</activeProfile></activeProfiles>
</settings>
"""


def unpack_maven(site):
    site.home.populate({"maven/bin/mvn": "#!/bin/sh\n", "maven/conf/logging/a": ""})
    site.env["PATH"] = f"{site.home / 'maven/bin'}:{site.env['PATH']}"


@pytest.mark.parametrize("file", [".m2/settings.xml", "maven/conf/settings.xml"])
def test_mavens_mirrors(site, text, file):
    unpack_maven(site)
    host = site.home.write(file, MAVEN_SETTINGS)
    show = f"cat {host}" if "conf" in file else f"cat ~/{file}"
    seen = text.sh(show).stdout
    settings = ElementTree.fromstring(seen)
    assert [url.text for url in settings.iter("url")] == [
        f"http://{HOST}/{name}" for name in ("a&b", "two", "own")]
    assert settings.findtext("mirrors/mirror/mirrorOf") == "*,!own"
    assert settings.findtext("activeProfiles/activeProfile") == "ours"
    assert settings.findtext("proxies/proxy/host") == "localhost" and "CANARY" not in seen
    assert text.sh(show, flags=f"--ro {host}").stdout == MAVEN_SETTINGS


def test_maven_finds_no_empty_settings_after_a_grant_or_under_a_deny(site, text):
    file = site.home.write(".m2/settings.xml", "<settings><servers/></settings>")
    text.run("true", flags=f"--ro {file}")
    assert text.sh("cat ~/.m2/settings.xml").stdout == "<settings/>"
    site.home.write(".m2/settings.xml", MAVEN_SETTINGS)
    assert text.sh("cat ~/.m2/settings.xml", flags=f"--deny {file}").stdout == "<settings/>"


def test_mavens_own_settings_are_named_without_namespaces(site):
    unpack_maven(site)
    file = site.home.write("maven/conf/settings.xml", MAVEN_SETTINGS)
    result = site.repository("a", {"pom.xml": ""}).sh(f"! cat {file}", flags="--net --backend shim")
    assert "conf/settings.xml' do not apply" in result.notices


@pytest.mark.parametrize("place", [
    "home/.cargo/config", "home/.cargo/config.toml", ".cargo/config.toml"])
def test_cargos_mirror(site, place):
    mirror = site.directory("mirror", {
        "word/Cargo.toml": manifest("word"), "word/src/lib.rs": "",
        "word/.cargo-checksum.json": '{"files": {}}'})
    directory = mirror.path if "home" in place else "mirror"
    site.root.write(place, f"[source.crates-io] # ours\n  replace-with = 'mirror'\n[source]\n"
                    f"mirror = {{ directory = '{directory}' }} # here\n"
                    "[registry]\ntoken = 'CANARY'\n")
    a = site.repository("a", {
        **CARGO, "Cargo.toml": manifest("app", '[dependencies]\nword = "*"\n')})
    said = a.sh("cargo tree --offline; cat $CARGO_HOME/config.toml",
                flags=f"--ro {mirror.path}").stdout
    assert "word v0.1.0" in said and "CANARY" not in said


@pytest.mark.parametrize("file, content, manifest, flags", [
    (".config/uv/uv.toml", "index-url = 'unfinished\n", "README", ""),
    (".m2/settings.xml", "<settings><mirrors><mirror>", "pom.xml", ""),
    (".gradle/init.d/mirror.gradle", "allprojects { repositories {", "build.gradle", ""),
    (".yarnrc.yml", f"npmRegistryServer: http://{HOST}\n", "yarn.lock", "--backend landlock")])
def test_what_cannot_be_carried_is_named(site, file, content, manifest, flags):
    a = site.repository("a", {manifest: ""})
    site.home.write(file, content)
    assert file in a.run("true", flags=f"--net {flags}").notices
    assert file not in a.run("true", flags=flags).notices
    if "--ro" in a.run("true", flags=f"--net {flags}").notices:
        granted = a.sh(f"cat ~/{file}", flags=f"--net --ro {site.home / file}")
        assert granted.stdout == content and file not in granted.notices


def test_prepare_follows_the_registry(site, text):
    for name in ("one", "two"):
        site.home.write(".npmrc", f"registry=http://{HOST}/{name}\n")
        result = text.berth("check", "HEAD", "--prepare", "cat ~/.npmrc > used",
                            "--", "cat", "used")
        assert result.stdout == f"registry=http://{HOST}/{name}\n"
