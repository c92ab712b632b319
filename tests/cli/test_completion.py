"""`ndcm completion`, in the shells themselves."""

import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.building import install_and_move
from harness.ndcm import NDCM, output

SHELLS = ["bash", "zsh", "fish"]
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
PATIENCE = 60
PROMPT = "prompt>"

# Each makes Tab insert every match.
KEYS = {
    "bash": "set -o emacs; bind 'TAB: insert-completions'",
    "zsh": """autoload -U compinit; compinit -u -D; bindkey -e
              insert_all() { _main_complete; (( compstate[nmatches] )) && compstate[insert]=all }
              zle -C insert_all complete-word insert_all; bindkey '^I' insert_all""",
}


class Shell:
    """Runs in `home` with the programs of `path`, after the commands in `setup`."""

    def __init__(self, name, home, path, setup="", **variables):
        if not shutil.which(name):
            pytest.skip(f"needs the program '{name}'")
        self.name, self.home, self.setup = name, home, setup
        self.env = {"HOME": str(home), "PATH": f"{path}:{os.environ['PATH']}", "TERM": "dumb"}
        self.env |= variables

    def complete(self, line):
        """What the last word of `line` can become. With no match, that is the word as it is."""
        *before, last = line.split(" ")
        if self.name == "fish":
            return self._ask_fish(line) or {last} - {""}
        return {word.removesuffix("=") for word in self._press_tab(line)[len(before):]}

    def _ask_fish(self, line):
        # With this folder there, fish starts no job to read every man page.
        (self.home / ".local/share/fish/generated_completions").mkdir(parents=True, exist_ok=True)
        command = ["fish", "-c", f"{self.setup}\ncomplete --do-complete $argv[1]", line]
        done = subprocess.run(
            command, cwd=self.home, env=self.env, capture_output=True, text=True, timeout=PATIENCE
        )
        assert (done.returncode, done.stderr) == (0, "")
        return {match.split("\t")[0] for match in done.stdout.splitlines()}

    def _press_tab(self, line):
        """The words on the command line after a Tab."""
        rc = self.home / f".{self.name}rc"
        rc.write_text(f"{KEYS[self.name]}\n{self.setup}\nPS1='{PROMPT}'\nunset HISTFILE\n")
        options = ["--rcfile", rc] if self.name == "bash" else ["--no-globalrcs"]
        ours, theirs = pty.openpty()
        shell = subprocess.Popen(
            [self.name, *options, "-i"], cwd=self.home, env=self.env, start_new_session=True,
            stdin=theirs, stdout=theirs, stderr=theirs,
        )
        try:
            read_until(ours, PROMPT)
            # Ctrl-A and Ctrl-E go to the ends of the line, which becomes printf's arguments.
            os.write(ours, f"{line}\t\x01printf '%s\\n' \x05 >.words; echo $((6*7))done\r".encode())
            read_until(ours, "42done")
        finally:
            shell.kill()
            shell.wait()
            os.close(ours)
            os.close(theirs)
        return (self.home / ".words").read_text().splitlines()


def read_until(terminal, text):
    screen = b""
    while text.encode() not in screen:
        assert select.select([terminal], [], [], PATIENCE)[0], screen
        screen += os.read(terminal, 4096)


@pytest.fixture(params=SHELLS)
def shell(request, tmp_path):
    """Set up as the manual says, in a folder that has a file."""
    (tmp_path / "run.pcap").touch()
    script = f"ndcm completion {request.param}"
    setup = f"{script} | source" if request.param == "fish" else f'eval "$({script})"'
    return Shell(request.param, tmp_path, NDCM.parent, setup)


def helps(host, *words):
    """Yields this command and each below it, with its help and its own commands."""
    text = output(host.start(NDCM, *words, "--help"))
    commands = re.findall(r"^  ([a-z]+) ", text.lower().partition("subcommands:")[2], re.M)
    yield " ".join(["ndcm", *words]), text, set(commands)
    for command in commands:
        yield from helps(host, *words, command)


def test_it_offers_the_commands_and_flags_of_the_help(host, shell):
    seen = {}
    for command, text, commands in helps(host):
        seen[command] = set(re.findall(r"^ +(?:-h, *)?(--[\w-]+)", text, re.M))
        assert shell.complete(f"{command} --") == seen[command]
        if commands:
            assert shell.complete(f"{command} ") == commands
    assert "--rnr-retry" in seen["ndcm bench latency"] - seen["ndcm info"]


def test_it_offers_the_choices_of_the_help(host, shell):
    text = output(host.start(NDCM, "connect", "--help"))
    choices = dict(re.findall(r"^ +(--[\w-]+) ([a-z0-9|-]+\|[a-z0-9-]+)\s", text, re.M))
    assert {"--fabric", "--peer-to-peer"} <= set(choices)
    for flag, values in choices.items():
        assert shell.complete(f"ndcm connect {flag} ") == set(values.split("|"))


@pytest.mark.parametrize(
    "line, matches",
    [
        ("ndcm li", {"listen"}),
        ("ndcm connect host:7471 --json --pda", {"--pdata", "--pdata-hex"}),
        ("ndcm bench connect --dep", {"--depth"}),
        ("ndcm listen --pdata connect --rej", {"--reject"}),
        ("ndcm info --fabric r", {"rdmacm", "roce"}),
        ("ndcm info --fabric=ro", {"--fabric=roce"}),
        ("ndcm connect --pdata= --hol", {"--hold"}),
        ("ndcm info --fabric=roce --sou", {"--source"}),
        ("ndcm demo --pcap ru", {"run.pcap"}),
        ("ndcm demo --pcap=ru", {"--pcap=run.pcap"}),
        ("ndcm connect --count ", set()),
        ("ndcm connect ru", {"ru"}),
        ("ndcm run --req", {"--require-grh"}),
        ("ndcm run --trace -- sha256su", {"sha256sum"}),
        ("ndcm run -- cat run.p", {"run.pcap"}),
    ],
)
def test_a_word_is_completed_by_its_place(shell, line, matches):
    assert shell.complete(line) == matches


def test_zsh_loads_the_script_from_its_fpath(host, tmp_path):
    (tmp_path / "_ndcm").write_text(output(host.start(NDCM, "completion", "zsh")))
    shell = Shell("zsh", tmp_path, NDCM.parent, f"fpath=({tmp_path} $fpath); compinit -u -D")
    assert shell.complete("ndcm bench l") == {"latency"}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install_and_move(tmp_path_factory.mktemp("install"))


@pytest.mark.parametrize("name", SHELLS)
def test_a_shell_finds_what_is_installed(prefix, tmp_path, name):
    if name == "bash" and not BASH_COMPLETION.exists():
        pytest.skip("needs the package 'bash-completion'")
    setup = {
        "bash": f"source {BASH_COMPLETION}",
        "zsh": f"fpath=({prefix}/share/zsh/* $fpath); compinit -u -D",
        "fish": "",
    }
    shell = Shell(name, tmp_path, prefix / "bin", setup[name], XDG_DATA_DIRS=f"{prefix}/share")
    assert shell.complete("ndcm info --fabric r") == {"rdmacm", "roce"}


@pytest.mark.parametrize("words", [[], ["tcsh"]])
def test_another_shell_is_a_usage_error(host, words):
    process = host.start(NDCM, "completion", *words)
    assert (process.wait(), process.stdout) == (2, "")
    assert "choose a shell: bash, zsh or fish" in process.stderr


def test_a_malformed_variable_does_not_stop_it(host):
    process = host.start(NDCM, "completion", "bash", env={"NDCM_MTU": "large"})
    assert "complete -F _ndcm ndcm" in output(process)
