"""What import-linter cannot see: names in strings, in the docs and in CI's lists."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = {
    init.parent.name: init.parent
    for pattern in ("src/*/*/__init__.py", "training/*/__init__.py")
    for init in ROOT.glob(pattern)
}
INTERNAL = "|".join(sorted(set(PACKAGES) - {"vedette"}))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
LISTS = [ROOT / ".ci/allowed-skips.txt", ROOT / ".ci/jazzy-tests.txt"]
SCRIPTS = [ROOT / "Makefile", ROOT / ".ci/run", ROOT / ".ci/jazzy"]


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def read(path):
    return path.read_text(encoding="utf-8")


def defines(scope, names):
    """Whether a syntax tree binds the first name, and its class the next, and so on."""
    if not names:
        return True
    for node in scope.body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            if node.name == names[0]:
                return defines(node, names[1:])
        elif any(names == [bound(part)] for part in ast.walk(node)):
            return True
    return False


def bound(node):
    if isinstance(node, ast.alias):
        return node.asname or node.name
    return node.id if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) else None


def exists(dotted):
    """Reads the source, so that it needs neither torch nor ROS."""
    package, *names = dotted.split(".")
    place = PACKAGES[package]
    while names and (place / names[0] / "__init__.py").exists():
        place /= names.pop(0)
    is_module = names and (place / f"{names[0]}.py").exists()
    source = place / f"{names.pop(0) if is_module else '__init__'}.py"
    return defines(ast.parse(read(source)), names)


def test_a_name_is_found_only_where_it_is_defined():
    assert exists("vedette_core.config.rig.Rig.hop_ns")
    assert not exists("vedette_core.rig")
    assert not exists("vedette_core.config.rig.Sensor.hop_ns")


def test_core_names_no_package_above_it():
    above = "|".join(set(PACKAGES) - {"vedette_core", "vedette"})
    # Plain `vedette` is also the command, which core's messages may name.
    pattern = re.compile(rf"\b(?:{above})\b|\b(?:import|from) vedette\b")
    found = {
        (source.name, name)
        for source in (ROOT / "src/vedette_core").rglob("*.py")
        for name in pattern.findall(read(source))
    }
    assert not found


def test_imports_inside_functions_name_what_exists():
    """Nothing else tries such an import until its function runs."""
    named = {
        f"{node.module}.{alias.name}"
        for folder in (*PACKAGES.values(), ROOT / "benchmarks")
        for source in folder.rglob("*.py")
        for node in ast.walk(ast.parse(read(source)))
        if isinstance(node, ast.ImportFrom) and node.col_offset
        if re.match(rf"(?:{INTERNAL})\b", node.module or "")
        for alias in node.names
    }
    assert named
    assert not [name for name in named if not exists(name)]


@each(PAGES + SCRIPTS)
def test_the_modules_that_a_file_names_exist(path):
    named = re.findall(rf"(?<![\w/])(?:{INTERNAL})(?:\.\w+)+", read(path))
    assert not [name for name in named if not exists(name)]


@each(PAGES + SCRIPTS + LISTS)
def test_the_paths_and_tests_that_a_file_names_exist(path):
    text = read(path)
    named = re.findall(
        r"(?<![\w/.$-])((?:test|benchmarks|scripts|\.ci)/[\w/.-]*\w)(?:::(\w+))?", text
    )
    for file, test in named:
        assert (ROOT / file).exists()
        assert not test or defines(ast.parse(read(ROOT / file)), [test]), f"{file}::{test}"
    for package, file in re.findall(rf"(?<![\w/])({INTERNAL})/([\w/]+\.py)", text):
        assert (PACKAGES[package] / file).exists()


def test_the_architecture_tables_name_what_exists():
    tables = re.findall(
        rf"^\| (?:step in )?`((?:{INTERNAL})[\w.]*)` \|.*\n\| ---.*\n((?:\|.*\n)+)",
        read(ROOT / "docs/architecture.md"),
        re.MULTILINE,
    )
    named = [
        f"{package}.{name}"
        for package, rows in tables
        for row in rows.splitlines()
        for name in re.findall(r"`([\w.]+)`", row.split("|")[1])
    ]
    assert named
    assert not [name for name in named if not exists(name)]


def test_the_code_of_each_equation_exists():
    packages = {"T": "vedette_training.fusion", "N": "fusion_node"}
    named = []
    for letter, cell in re.findall(
        r"\b([TN]) (`.*?)(?=; [TN] | \|)", read(ROOT / "docs/method.md")
    ):
        module = ""
        for name in re.findall(r"`([\w.]+)`", cell):
            # A bare name is in the module of the one before it.
            full = name if "." in name or not module else f"{module}.{name}"
            module = full.rpartition(".")[0]
            named.append(f"{packages[letter]}.{full}")
    assert named
    assert not [name for name in named if not exists(name)]


@each(PAGES)
def test_links_lead_to_a_file_and_a_heading(path):
    prose = re.sub(r"```.*?```", "", read(path), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = path.parent / file if file else path
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
            assert anchor in anchors, file
