"""LangChain's own tests of a sandbox back end. `docs/guides/adapters.md` explains those that fail."""

import forkflush
import pytest
from forkflush.deepagents import ForkflushBackend
from langchain_tests.integration_tests import SandboxIntegrationTests

# The suite still tests the protocol of deepagents 0.6.
RELATIVE = "it expects relative paths, and `glob` must now return absolute ones"
FAILURES = {
    "test_glob": RELATIVE,
    "test_glob_basic_pattern": RELATIVE,
    "test_glob_hidden_files_explicitly": RELATIVE,
    "test_glob_with_character_class": RELATIVE,
    "test_glob_with_question_mark": RELATIVE,
    "test_glob_with_directories": "it expects directories, and `glob` must now return only files",
    "test_write_existing_file_fails": "it expects an error, and `write` must now replace the file",
}


class TestForkflush(SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    @classmethod
    def sandbox(cls, tmp_path_factory):
        return ForkflushBackend(forkflush.Sandbox(store=tmp_path_factory.mktemp("store")))

    @pytest.fixture(autouse=True)
    def expect_failures(self, request):
        if request.node.originalname in FAILURES:
            reason = FAILURES[request.node.originalname]
            request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))
