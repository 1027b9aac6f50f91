"""The marks of prompts that one of our processes is answering."""

from pathlib import Path

from apx_ls.apc.project import Project


def marks_folder(project: Project) -> Path:
    """Each mark is a file named by its prompt's id."""
    return project.state / "pending"


def awaited_ids(project: Project) -> set[str]:
    return {mark.name for mark in marks_folder(project).glob("?" * 12)}
