"""Shell lines that are plain chains: simple commands joined by `&&`. Only these can be taken apart safely."""

import re
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

Command = tuple[str, ...]  # its words as they are written, quotes and all
Pipeline = tuple[Command, ...]
_RUNS_MORE = ("command_substitution", "process_substitution", "subshell", "file_redirect", "herestring_redirect")
# Without npm these are empty, and `rm -r $npm_package_config_out/*` would start at the root.
_SET_BY_NPM = re.compile(rb"npm_(?!package_(name|version)$)\w+|INIT_CWD|PROJECT_CWD|PNPM_SCRIPT_SRC_DIR|NODE")


@cache
def plain_chain(line: str) -> list[Pipeline] | None:
    root = Parser(Language(tree_sitter_bash.language())).parse(line.encode(errors="replace")).root_node
    statements = [node for node in root.children if node.type != "comment"]
    if root.has_error or len(statements) > 1:
        return None
    return _chain(statements[0]) if statements else []


def _chain(node: Node) -> list[Pipeline] | None:
    if node.type in ("command", "declaration_command"):
        words = tuple((child.text or b"").decode() for child in node.children)
        return [(words,)] if _is_simple(node) else None
    joints = {child.type for child in node.children if not child.is_named}
    if (node.type, *joints) not in (("list", "&&"), ("pipeline", "|")):
        return None
    parts = [_chain(child) for child in node.named_children]
    chain = [pipeline for part in parts for pipeline in part or ()]
    if None in parts or (node.type == "pipeline" and len(chain) > len(parts)):
        return None
    return chain if node.type == "list" else [tuple(command for pipeline in chain for command in pipeline)]


def _is_simple(node: Node) -> bool:
    needs_npm = node.type == "variable_name" and _SET_BY_NPM.fullmatch(node.text or b"")
    return not (node.type in _RUNS_MORE or needs_npm) and all(map(_is_simple, node.children))
