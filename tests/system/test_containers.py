"""Jobs in containers, under a real Apptainer, and jobs of the java universe."""
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PEERS, PLIMSOLL, eventually
from images import Registry, apptainer, make_folder, make_sif
from jobs import submit_file
from runs import finished, held, submit
from web import Web

full = pytest.mark.full
LABEL = "#!/bin/sh\ncat /label\n"
OUTPUT = "output = out$(Cluster).$(Process)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = make_folder(tmp_path_factory.mktemp("images") / "folder", "first")
    subprocess.run(["cc", "-O2", "-static", "-pthread", "-o", root / "bin/hog",
                    PEERS / "hog.c"], check=True)
    return root


@pytest.fixture(scope="module")
def sif(folder):
    return make_sif(folder.with_name("image.sif"), folder)


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    server = Registry(tmp_path_factory.mktemp("registry"))
    yield server
    server.close()


@pytest.fixture
def box(plimsoll):
    plimsoll.config.write_text(f"SINGULARITY = {apptainer()}\nNUM_CPUS = 4\n")
    plimsoll.env.update(APPTAINER_CACHEDIR=str(plimsoll.base / "layers"), APPTAINER_NOHTTPS="true")
    return plimsoll


def configure(box, text):
    box.config.write_text(box.config.read_text() + text)


def queue(box, *lines):
    box.write("job.sub", "\n".join(["request_memory = 128", "log = log", OUTPUT, "error = err", *lines, "queue\n"]))
    return submit_file(box, "job.sub")


def unpacked(box):
    return [path for path in (box.home / "images").glob("*") if path.is_dir() and not path.is_symlink()]


def processes_in(box):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f"MARK={box.base}".encode() in (process / "environ").read_bytes():
                found.append(process)
        except OSError:
            pass
    return found


@full
@pytest.mark.parametrize("unpacks", ["true", "false"])
@pytest.mark.parametrize("image", ["folder", "image.sif"])
def test_a_user_who_is_not_root(box, folder, sif, image, unpacks):
    configure(box, f"PLIMSOLL_UNPACK_IMAGES = {unpacks}\n")
    subprocess.run(["cp", "-a", folder, sif, PLIMSOLL, box.base], check=True)
    box.write("job.sh", "#!/bin/sh\ncat /label in\nid -u > made\n")
    box.write("in", "input\n")
    box.write("job.sub", f"container_image = {box.base / image}\nexecutable = job.sh\ntransfer_input_files = in\n"
                         "output = out\nerror = err\nrequest_memory = 128\nqueue\n")
    subprocess.run(["chown", "-R", "nobody:nogroup", box.base], check=True)
    ran = subprocess.run(["sh", "-c", "../plimsoll run job.sub; ../plimsoll off"], cwd=box.work, env=box.env, text=True,
                         user="nobody", group="nogroup", extra_groups=[], capture_output=True)
    if (image, unpacks) == ("image.sif", "false") and "/dev/fuse" in ran.stdout:
        assert "set PLIMSOLL_UNPACK_IMAGES = true" in ran.stdout
        return
    assert "1 succeeded" in ran.stdout, ran.stdout + ran.stderr + box.read("err")
    assert (box.read("out"), box.read("made"), box.read("err")) == ("first\ninput\n", "65534\n", "")


def test_with_no_runtime_the_hold_says_what_to_install(plimsoll):
    plimsoll.config.write_text("SINGULARITY = /absent/apptainer\n")
    submit(plimsoll, LABEL, f"container_image = {plimsoll.work}")
    assert "Install Apptainer" in held(plimsoll, "HoldReason")


@full
@pytest.mark.parametrize("line", ["container_image = {folder}/", "container_image = {sif}",
                                  "container_image = file://{sif}", '+SingularityImage = "{sif}"',
                                  '+SingularityImage = "./image.sif"\ntransfer_input_files = {sif}'])
def test_jobs_run_in_the_image_which_is_unpacked_once(box, folder, sif, line):
    submit(box, LABEL, line.format(folder=folder, sif=sif), OUTPUT, count=4)
    assert finished(box, "ExitCode", count=4) == ["0"] * 4
    assert [box.read(f"out1.{process}") for process in range(4)] == ["first\n"] * 4
    assert len(unpacked(box)) == ("sif" in line)


@full
def test_an_image_at_a_url_is_downloaded_once(box, sif):
    with Web() as web:
        web.files["/image.sif"] = sif.read_bytes()
        submit(box, LABEL, f"container_image = {web.url}/image.sif", OUTPUT, count=3)
        assert finished(box, "ExitCode", count=3) == ["0"] * 3
    assert box.read("out1.2") == "first\n" and len(web.asked) == 1


@full
def test_a_fetch_that_is_stopped_leaves_nothing_and_the_next_job_takes_it_up(box, sif):
    with Web() as web:
        web.files["/image.sif"] = sif.read_bytes()
        web.faults["/image.sif"].append("hang")
        submit(box, LABEL, f"container_image = {web.url}/image.sif", OUTPUT)
        eventually(web.hanging.is_set)
        box("hold", "1")
        eventually(lambda: web.left.is_set() and not unpacked(box), "the draft to go")
        box("release", "1")
        assert finished(box, "ExitCode") == ["0"]


@full
def test_a_submission_gets_the_image_that_its_tag_names_now(box, folder, registry):
    reference = registry.push("moving", folder)
    for count in (3, 4):
        submit(box, LABEL, f"container_image = docker://{reference}", OUTPUT, count=1 if count > 3 else 3)
        assert finished(box, "ExitCode", count=count) == ["0"] * count
    assert len(unpacked(box)) == 1
    registry.push("moving", make_folder(box.base / "second", "second"))
    submit(box, LABEL, "universe = docker", f"docker_image = {reference}", OUTPUT)
    assert finished(box, "ExitCode", count=5) == ["0"] * 5
    assert [box.read(f"out{cluster}.0") for cluster in (1, 2, 3)] == ["first\n", "first\n", "second\n"]


@full
def test_the_docker_universe_keeps_the_entry_point_and_the_images_variables(box, folder, registry):
    image = "docker_image = " + registry.push("entry", folder, Entrypoint=["/bin/echo", "entered"], Cmd=["plainly"],
                                              Env=["PATH=/bin:/opt/own", "OWN=1"])
    queue(box, "universe = docker", image)
    queue(box, "universe = docker", image, "executable = /bin/true", "arguments = \"'$HOME a' `b`\"")
    queue(box, "universe = docker", image, "shell = echo ${PATH%%:/usr*} $OWN", "docker_override_entrypoint = true")
    assert finished(box, "ExitCode", count=3) == ["0"] * 3
    assert [box.read(f"out{cluster}.0") for cluster in (1, 2, 3)] == [
        "entered plainly\n", "entered /bin/true $HOME a `b`\n", "/bin:/opt/own 1\n"]


@full
def test_an_unused_image_is_removed_but_not_one_that_a_job_is_in(box, folder, sif):
    configure(box, "PLIMSOLL_IMAGE_DAYS = 0\n")
    first, second, third = (shutil.copy(sif, box.work / f"{name}.sif") for name in "abc")
    submit(box, "#!/bin/sh\ntouch began; until [ -e go ]; do sleep 0.05; done; cat /label\n",
           f"container_image = {first}", OUTPUT)
    eventually((box.work / "began").exists)
    for count, image in enumerate((second, third), 1):
        submit(box, LABEL, f"container_image = {image}")
        finished(box, "ExitCode", count=count)
    assert len(unpacked(box)) == 2
    box.write("go", "")
    assert finished(box, "ExitCode", count=3) == ["0"] * 3 and box.read("out1.0") == "first\n"


@full
@pytest.mark.parametrize("mode", ["YES", "NO", "IF_NEEDED"])
@pytest.mark.parametrize("target", ["", "/srv"])
def test_a_job_has_its_folder_variables_and_private_tmp(box, folder, mode, target):
    iwd = 'odd, "dir: 1'
    box.write(f"{iwd}/sub/in", "read\n")
    box.write("unseen", "")
    box.write("run.sh", '#!/bin/sh\ncat in sub/in - 2>/dev/null; echo "$TEXT|$1|$OMP_NUM_THREADS"\n'
                        f'ls {box.work}/unseen\n'
                        'grep -c ^ClusterId $_CONDOR_JOB_AD; touch /tmp/t /var/tmp/t $TMPDIR/.t made; pwd > where\n')
    queue(box, "executable = run.sh", f"initialdir = {iwd}", f"container_image = {folder}", "input = sub/in",
          f"should_transfer_files = {mode}", "" if mode == "NO" else "transfer_input_files = sub/in",
          f"container_target_dir = {target}", "environment = \"TEXT='`id` $HOME,\"\"'\"", "arguments = $HOME")
    assert finished(box, "ExitCode") == ["0"]
    assert box.read(f"{iwd}/out1.0") == 'read\nread\n`id` $HOME,"|$HOME|1\n1\n'
    assert box.read(f"{iwd}/err").count("\n") == 1 and box.read(f"{iwd}/where").startswith(target)
    names = {path.name for path in (box.work / iwd).iterdir()}
    assert names - {".t"} == {"sub", "out1.0", "err", "log", "made", "where"}


@full
def test_the_sites_folders_are_bound_if_they_exist(box, folder):
    data = box.base / "data"
    data.mkdir()
    (data / "file").write_text("shared\n")
    configure(box, f'SINGULARITY_BIND_EXPR = "/absent {data}:/data:ro"\n')
    configure(box, 'SINGULARITY_EXTRA_ARGUMENTS = --env SITE=here\n')
    queue(box, f"container_image = {folder}", "mount_under_scratch = /room",
          "shell = cat /data/file; echo $SITE; touch /room/new && ! touch /data/new")
    assert finished(box, "ExitCode") == ["0"] and box.read("out1.0") == "shared\nhere\n"


@full
def test_a_job_with_a_gpu_gets_the_drivers_and_its_own_device(box, folder):
    configure(box, "MACHINE_RESOURCE_GPUs = CUDA3\n")
    spy = box.write("apptainer", f'#!/bin/sh\necho "$@" > {box.work}/called\nexec {apptainer()} "$@"\n')
    configure(box, f"SINGULARITY = {spy}\n")
    queue(box, f"container_image = {folder}", "request_gpus = 1", "shell = echo $CUDA_VISIBLE_DEVICES")
    assert finished(box, "ExitCode") == ["0"] and box.read("out1.0") == "3\n"
    assert "--nv" in box.read("called").split()


@full
@pytest.mark.parametrize("command, ending", [("exit 255", "255 undefined"), ("rm $0; exit 255", "255 undefined"),
                                             ("kill -SEGV $$", "undefined 11")])
def test_a_jobs_ending_is_its_own(box, folder, command, ending):
    submit(box, f"#!/bin/sh\n{command}\n", f"container_image = {folder}")
    assert finished(box, "ExitCode", "ExitSignal") == [ending]


@full
@pytest.mark.parametrize("lines, code, cause", [
    ("executable = /usr/bin/python3", 6, "it has no program /usr/bin/python3"),
    ("executable = perl.pl", 6, "it has no /usr/bin/perl, which is the interpreter of"),
    ('shell = true\n+SingularityBind = "/etc:/etc:nonsense"', 6, "nonsense"),
    ("shell = true\ncontainer_image = perl.pl", 13, "neither a SIF file nor a folder"),
    ("shell = true\ncontainer_image = cut.sif", 13, "apptainer build exited"),
    ("shell = true\ncontainer_image = docker://{registry}/absent", 13, "manifest unknown"),
])
def test_a_container_that_cannot_start_holds_its_job(box, folder, sif, registry, lines, code, cause):
    box.write("perl.pl", "#!/usr/bin/perl\n")
    box.write("cut.sif", sif.read_bytes()[:100000])
    queue(box, f"container_image = {folder}", lines.format(registry=registry.address))
    reason = held(box, "HoldReasonCode", "HoldReason")
    assert reason.startswith(f"{code} ") and cause in reason and not unpacked(box)


@full
@pytest.mark.parametrize("meter", ["auto", "procfs"])
def test_the_guard_stops_and_grows_a_job_within(box, sif, meter):
    configure(box, f"PLIMSOLL_METER = {meter}\n")
    queue(box, f"container_image = {sif}", "executable = /bin/hog", "arguments = 300 100")
    assert held(box, "HoldReasonCode") == "34"
    queue(box, f"container_image = {sif}", "executable = /bin/hog", "arguments = 300", "retry_request_memory = 512")
    assert finished(box, "ExitCode", "NumJobStarts", "MemoryProvisioned") == ["0 1 512"]


@full
def test_a_stop_reaches_the_job_and_leaves_nothing(box, folder):
    submit(box, "#!/bin/sh\ntrap 'touch told; exit' USR1; setsid sleep 1000 & touch began; wait\n",
           f"container_image = {folder}", "kill_sig = SIGUSR1", f"environment = MARK={box.base}")
    eventually((box.work / "began").exists)
    assert processes_in(box)
    box("rm", "1")
    assert finished(box, "JobStatus") == ["3"]
    assert (box.work / "told").exists() and not processes_in(box)
    assert str(box.base) not in Path("/proc/mounts").read_text()


@full
@pytest.mark.parametrize("mode", ["YES", "NO"])
def test_the_java_universe_runs_the_class_with_its_jars(plimsoll, mode):
    plimsoll.write("Word.java", 'public class Word { static String of() { return System.getProperty("word"); } }')
    plimsoll.write("Main.java", "public class Main { public static void main(String[] args) {"
                                "System.out.println(Word.of() + args[0]); System.exit(3); } }")
    subprocess.run("javac *.java && mkdir lib && jar cf lib/word.jar Word.class && rm Word.class", shell=True,
                   cwd=plimsoll.work, check=True)
    queue(plimsoll, "universe = java", "executable = Main.class", "arguments = Main !", "jar_files = lib/word.jar",
          "java_vm_args = \"'-Dword=two words'\"", f"should_transfer_files = {mode}", "request_memory = 512")
    assert finished(plimsoll, "ExitCode") == ["3"] and plimsoll.read("out1.0") == "two words!\n"


@full
def test_the_java_universe_fits_the_heap_and_leaves_standard_error_alone(plimsoll):
    plimsoll.write("Main.java", "public class Main { public static void main(String[] args) {"
                                "System.out.println(Runtime.getRuntime().maxMemory() >> 20); } }")
    subprocess.run(["javac", "Main.java"], cwd=plimsoll.work, check=True)
    queue(plimsoll, "universe = java", "executable = Main.class", "arguments = Main", "request_memory = 256")
    assert finished(plimsoll, "ExitCode") == ["0"]
    assert 100 < int(plimsoll.read("out1.0")) <= 128 and plimsoll.read("err") == ""


@full
def test_an_image_that_was_cut_short_is_held_with_the_cause(box, sif):
    (box.work / "cut.sif").write_bytes(sif.read_bytes()[:40000])
    queue(box, "container_image = cut.sif", "shell = true")
    assert "extraction failed" in held(box, "HoldReason")
