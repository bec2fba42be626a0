"""Tokens and X.509 proxies: from the user's files to a job, its plugins and curl, and nowhere else."""
import base64
import getpass
import json
import time

import pytest

from dry_runs import dry_run
from harness import eventually
from images import apptainer, make_folder
from runs import finished, held, submit
from web import Web

TOKEN, RENEWED = "eyJhbGciOiJub25lIn0.first-token_1", "eyJhbGciOiJub25lIn0.other-token_2"
ALL_THREE = ["use_oauth_services = box", "scitokens_file = bearer", "x509userproxy = keys/x509up"]
FILES = "$_CONDOR_CREDS/box.use $BEARER_TOKEN_FILE $X509_USER_PROXY"


def der(tag, *parts):
    body = b"".join(parts)
    return bytes([tag, len(body)] if len(body) < 128 else [tag, 0x82, *divmod(len(body), 256)]) + body


def certificate(lifetime_s):
    """It has the fields of one up to its dates, which are written as RFC 5280 says."""
    end = time.gmtime(time.time() + lifetime_s)
    date = time.strftime("%Y%m%d%H%M%SZ", end).encode()
    dates = der(0x30, der(0x17, b"000101000000Z"), der(0x17, date[2:]) if end.tm_year < 2050 else der(0x18, date))
    fields = der(0x30, der(0xA0, der(2, b"\2")), der(2, b"\1"), der(0x30), der(0x30, bytes(200)), dates)
    return f"-----BEGIN CERTIFICATE-----\n{base64.encodebytes(der(0x30, fields)).decode()}-----END CERTIFICATE-----\n"


def proxy(*lifetimes_s):
    first, *chain = map(certificate, lifetimes_s)
    return "".join([first, "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n", *chain])


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_name("draft").write_text(text)
    path.with_name("draft").rename(path)
    return path


def token_file(plimsoll, name="box"):
    return plimsoll.home / "credentials" / getpass.getuser() / f"{name}.use"


def put_all_three(plimsoll, token=TOKEN):
    plimsoll.home.mkdir(mode=0o700, exist_ok=True)
    texts = {token_file(plimsoll): f"{token}\n", plimsoll.work / "bearer": f"bearer {token}\n",
             plimsoll.work / "keys/x509up": f"{proxy(86400)}{token}\n"}
    for path, text in texts.items():
        put(path, text)
    return "".join(texts.values())


def files_with(plimsoll, secret):
    return {path.name for path in plimsoll.base.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()}


@pytest.mark.parametrize("lines, variables, attribute, value", [
    ("use_oauth_services = b, A", {}, "oauthservicesneeded", "A,b"),
    ("use_oauth_services = a b\na_oauth_permissions_x = r\na_oauth_resource_x = s\na_OAUTH_resource_y = t\n"
     "b_oauth_permissions = r\nb_oauth_options_z = r\nc_oauth_permissions = r", {}, "oauthservicesneeded",
     "a*x,a*y,b,b*z"),
    ("scitokens_file = t", {"BEARER_TOKEN_FILE": "/u"}, "scitokensfile", "{}/t"),
    ("scitokens_file = t\nuse_scitokens = false", {}, "scitokensfile", None),
    ("use_scitokens = true", {"BEARER_TOKEN_FILE": "/u"}, "scitokensfile", "/u"),
    ("use_scitokens = auto", {"BEARER_TOKEN_FILE": "/u"}, "scitokensfile", "/u"),
    ("use_scitokens = auto", {}, "scitokensfile", None),
    ("", {"BEARER_TOKEN_FILE": "/u"}, "scitokensfile", None),
    ("use_x509userproxy = true", {"X509_USER_PROXY": "proxy"}, "x509userproxy", "{}/proxy"),
    ("use_x509userproxy = false\nx509userproxy = proxy", {}, "x509userproxy", "{}/proxy"),
    ("", {"X509_USER_PROXY": "proxy"}, "x509userproxy", None),
])
def test_the_ad_names_them(plimsoll, lines, variables, attribute, value):
    plimsoll.write("proxy", proxy(3600, 40 * 365 * 86400))
    plimsoll.env.update(variables)
    [job] = dry_run(plimsoll, f"{lines}\nqueue")
    assert job.get(attribute) == (value and f'"{value.format(plimsoll.work)}"')


@pytest.mark.parametrize("line, text, cause", [
    ("x509userproxy = absent", "", "absent: No such file"),
    ("x509userproxy = proxy", certificate(86400), "is not a proxy"),
    ("x509userproxy = proxy", proxy(86400)[:100] + proxy(86400)[-60:], "is not a proxy"),
    ("x509userproxy = proxy", proxy(-60), "has expired"),
    ("x509userproxy = proxy", proxy(9 * 86400, -60), "has expired"),
    ("x509userproxy = proxy", proxy(86400), "CRED_MIN_TIME_LEFT"),
    ("use_scitokens = true", "", "BEARER_TOKEN_FILE"),
    ("use_scitokens = sometimes", "", "true or false"),
    ("use_oauth_services = ../box", "", "names of services"),
], ids=range(9))
def test_what_a_submit_refuses(plimsoll, line, text, cause):
    plimsoll.config.write_text("CRED_MIN_TIME_LEFT = 200000\n")
    plimsoll.write("proxy", text)
    plimsoll.write("job.sub", f"executable = /bin/true\n{line}\nqueue\n")
    said = plimsoll("submit", "job.sub", status=1).stderr
    assert "job.sub:2" in said and cause in said


@pytest.mark.parametrize("lines", [
    [], ["should_transfer_files = YES"], ["transfer_input_files = keys/x509up"],
    ["transfer_output_files = ., .condor_creds, ./x509up, .condor_creds/box.use"]], ids=range(4))
def test_a_job_has_private_copies_that_do_not_come_back(plimsoll, lines):
    everything = put_all_three(plimsoll)
    plimsoll.env["X509_USER_PROXY"] = "/the/submitters"
    submit(plimsoll, f"#!/bin/sh\nstat -c %a $_CONDOR_CREDS {FILES}; cat {FILES} | wc -c; echo >> $X509_USER_PROXY\n",
           *ALL_THREE, *lines, "getenv = true", "output = out")
    assert finished(plimsoll, "ExitCode") == ["0"]
    assert plimsoll.read("out").split() == ["700", "600", "600", "600", str(len(everything))]
    assert {path.name for path in plimsoll.work.iterdir()} == {"bearer", "keys", "out", "log", "job0.sh", "job0.sub"}
    assert files_with(plimsoll, TOKEN) == {"box.use", "bearer", "x509up"}


@pytest.mark.parametrize("lines", [
    ["should_transfer_files = YES"], ["transfer_output_files = made"],
    ["should_transfer_files = YES", "transfer_output_files = made, token, hard, all, d"]], ids=range(3))
def test_nor_do_they_by_way_of_a_link(plimsoll, lines):
    put_all_three(plimsoll)
    submit(plimsoll, """#!/bin/sh -e
        mkdir d; touch made; ln -s ../x509up d/proxy; ln -s $BEARER_TOKEN_FILE token
        ln $X509_USER_PROXY hard; ln -s .condor_creds all\n""", *ALL_THREE, *lines)
    assert finished(plimsoll, "ExitCode") == ["0"] and (plimsoll.work / "made").exists()
    assert files_with(plimsoll, TOKEN) == {"box.use", "bearer", "x509up"}


def test_the_proxy_of_each_job_is_checked(plimsoll):
    plimsoll.write("good", proxy(86400))
    plimsoll.write("old", proxy(-60))
    plimsoll.write("job.sub", "shell = true\nx509userproxy = $(file)\nqueue file in good old\n")
    assert "old has expired" in plimsoll("submit", "job.sub", status=1).stderr


def check_renewal(plimsoll, *lines):
    plimsoll.config.write_text(plimsoll.config.read_text() + "\nSEC_CREDENTIAL_REFRESH = 1\n")
    first = put_all_three(plimsoll)
    submit(plimsoll, f"""#!/bin/sh
        cat {FILES}
        for file in {FILES}; do
            while :; do case $(cat $file) in *other*) break;; esac; sleep 0.05; done
        done
        cat {FILES}\n""", *ALL_THREE, *lines, "output = out")
    eventually(lambda: (plimsoll.work / "out").exists() and plimsoll.read("out") == first, "the first tokens")
    second = put_all_three(plimsoll, RENEWED)
    assert finished(plimsoll, "ExitCode") == ["0"] and plimsoll.read("out") == first + second


def test_a_running_job_sees_renewed_ones(plimsoll):
    check_renewal(plimsoll)


@pytest.mark.full
def test_also_under_slurm(plimsoll, slurm):
    check_renewal(plimsoll)


@pytest.mark.full
@pytest.mark.parametrize("transfer", ["YES", "NO"])
def test_also_in_a_container(plimsoll, transfer):
    plimsoll.config.write_text(f"SINGULARITY = {apptainer()}\n")
    check_renewal(plimsoll, f"container_image = {make_folder(plimsoll.base / 'image', 'first')}",
                  "container_target_dir = /srv", f"should_transfer_files = {transfer}")


def test_a_missing_token_is_a_warning_and_then_a_hold(plimsoll):
    plimsoll.config.write_text(f"SEC_CREDENTIAL_DIRECTORY_OAUTH = {plimsoll.base}/tokens\n")
    path = plimsoll.base / "tokens" / getpass.getuser() / "box_mine.use"
    plimsoll.write("job.sub", "shell = ls $_CONDOR_CREDS\noutput = out\nuse_oauth_services = box\n"
                              "box_oauth_permissions_mine = read:/\nqueue\n")
    [warning] = plimsoll("submit", "job.sub").stderr.splitlines()
    assert "warning" in warning and str(path) in warning
    assert held(plimsoll, "HoldReasonCode", "HoldReasonSubCode") == "13 2" and str(path) in held(plimsoll, "HoldReason")
    put(path, "")
    plimsoll("release", "1")
    assert f"{path} is empty" in held(plimsoll, "HoldReason")
    put(path, TOKEN)
    plimsoll("release", "1")
    assert finished(plimsoll, "ExitCode") == ["0"] and plimsoll.read("out") == "box_mine.use\n"


@pytest.mark.parametrize("text", [f"# mine\n{TOKEN}\n", json.dumps({"access_token": TOKEN, "expires_in": 9}, indent=1)])
def test_curl_shows_the_token_to_the_server_that_the_url_names(plimsoll, text):
    plimsoll.config.write_text("SEC_CREDENTIAL_REFRESH = 0\n")
    path = put(token_file(plimsoll, "box_mine"), text)
    with Web() as web, Web() as other:
        web.files.update({"/secret": b"1\n", "/public": b"2\n"})
        other.files["/moved"] = b"3\n"
        web.faults["/away"].append(f"{other.url}/moved")
        submit(plimsoll, f"#!/bin/sh\ncat secret public away > made; echo {RENEWED} > {path}\n",
               "use_oauth_services = box", "box_oauth_resource_mine = any",
               f"transfer_input_files = box.mine+{web.url}/secret, {web.url}/public, box.mine+{web.url}/away",
               f'transfer_output_remaps = "made = box.mine+{web.url}/made"')
        assert finished(plimsoll, "ExitCode") == ["0"] and web.files["/made"] == b"1\n2\n3\n"
        assert web.authorized == {"/secret": f"Bearer {TOKEN}", "/public": None, "/away": f"Bearer {TOKEN}",
                                  "/made": f"Bearer {RENEWED}"}
        assert other.authorized == {"/moved": None}


@pytest.mark.parametrize("service, text, cause", [
    ("other", TOKEN, "ask for it with use_oauth_services"), ("box", f'{{"token": "{TOKEN}"}}', "neither a token")])
def test_a_url_with_no_usable_token_is_not_tried(plimsoll, service, text, cause):
    put(token_file(plimsoll), text)
    with Web() as web:
        submit(plimsoll, "#!/bin/sh\n", "use_oauth_services = box", f"transfer_input_files = {service}+{web.url}/in")
        assert cause in held(plimsoll, "HoldReason") and not web.asked
    assert TOKEN not in held(plimsoll, "HoldReason")


def test_a_plugin_has_them_and_cannot_spill_one(plimsoll):
    everything = put_all_three(plimsoll)
    plugin = plimsoll.write("plugin", f"""#!/bin/sh
        case $1 in
        -classad) echo 'SupportedMethods = "crate"';;
        box+crate://in) cat {FILES} > $2;;
        *) echo "refused: authz=$(cat $_CONDOR_CREDS/box.use)!"; exit 1;;
        esac\n""")
    plimsoll.config.write_text(f"FILETRANSFER_PLUGINS = {plugin}\n")
    submit(plimsoll, "#!/bin/sh\nwc -c < in; rm in; touch made\n", *ALL_THREE, "transfer_input_files = box+crate://in",
           'transfer_output_remaps = "made = crate://made"', "output = out")
    reason = held(plimsoll, "HoldReason")
    assert "refused: authz=*!" in reason and "files are kept" in reason
    assert int(plimsoll.read("out")) == len(everything)
    kept = next(plimsoll.home.glob("spool/1.0.kept/*"))
    assert (kept / "made").exists() and not (kept / "x509up").exists() and not list(kept.glob(".condor_creds/*"))
    assert files_with(plimsoll, TOKEN) == {"box.use", "bearer", "x509up"}


def test_nor_any_other_secret_of_their_files(plimsoll):
    key = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
    put(token_file(plimsoll), json.dumps({"access_token": TOKEN, "refresh_token": "lasts-for-a-whole-month",
                                          "scope": "storage.read:/lab/data"}))
    plimsoll.write("bearer", "p@ss:w0rd!\n")
    plimsoll.write("keys/x509up", proxy(86400).replace("\nAAAA\n", f"\n{key}\n"))
    plimsoll.write("plugin", """#!/bin/sh
        echo $(cat $_CONDOR_CREDS/box.use $BEARER_TOKEN_FILE) key=$(grep MIIEvQ $X509_USER_PROXY); exit 1\n""")
    submit(plimsoll, "#!/bin/sh\n", *ALL_THREE, "transfer_plugins = crate = plugin",
           "transfer_input_files = crate://in")
    assert held(plimsoll, "HoldReason").endswith(
        '{"access_token": "*", "refresh_token": "*", "scope": "storage.read:/lab/data"}* key=*')


def test_the_scheduler_universe_is_told_of_the_users_own(plimsoll):
    put_all_three(plimsoll)
    submit(plimsoll, f"#!/bin/sh\necho {FILES}\n", *ALL_THREE, "universe = scheduler", "output = out")
    finished(plimsoll, "ExitCode")
    assert plimsoll.read("out") == f"{token_file(plimsoll)} {plimsoll.work}/bearer {plimsoll.work}/keys/x509up\n"
