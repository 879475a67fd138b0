"""Inspect's own checks of a sandbox. `docs/guides/adapters.md` explains those that fail."""

import pytest
from forkflush.inspect import ForkflushSandboxEnvironment
from inspect_ai.util._sandbox.self_check import *

ONE_USER = "it adds a second user"
ROOT = "it expects a file's mode to stop the user, who is root"
FAILURES = {
    "test_exec_as_user": ONE_USER,
    "test_read_file_as_user": ONE_USER,
    "test_write_file_as_user": ONE_USER,
    "test_read_file_not_allowed": ROOT,
    "test_write_text_file_without_permissions": ROOT,
    "test_write_binary_file_without_permissions": ROOT,
}


@pytest.fixture
async def sandbox_env(request, own_folder):
    if request.node.originalname in FAILURES:
        reason = FAILURES[request.node.originalname]
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))
    environments = await ForkflushSandboxEnvironment.sample_init("self-check", None, {})
    return environments["default"]
