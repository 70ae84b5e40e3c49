"""/model in a real kernel."""

from tests.support.model_server import ModelServer, fail
from tests.support.models import lab


def test_every_rule(server, configure, start_kernel):
    with ModelServer() as other:
        providers = {"a": lab(server), "b": lab(other, "anthropic", models=["m2", "org/only"])}
        roles = {"driver": {"large": ["a/m1", "b/m2"], "small": "a/m2"}, "navigator": "a/nav"}
        configure(model="", providers=providers, roles=roles)
        kernel = start_kernel()

        def answers():
            """The model that the usage line names."""
            return kernel.say("Who are you?").check().text.rpartition(" · ")[0].split()[-1]

        assert answers() == "a/m1"
        for argument, model in [
            ("small", "a/m2"),
            ("l", "a/m1"),
            ("s", "a/m2"),
            ("large", "a/m1"),
            ("b/unlisted", "b/unlisted"),
            ("org/only", "b/org/only"),
            ("", "a/m1"),
            ("b", "b/m2"),
            ("m1", "a/m1"),
            ("b/m2", "b/m2"),
        ]:
            assert model in kernel.run(f"/model {argument}").check().text
            assert answers() == model

        for argument, words in [
            ("m2", "a/m2, b/m2"),
            ("m3", "No configured provider lists"),
            ("nowhere/m1", "not configured"),
            ("zai/glm-5.3-flash", "ZAI_API_KEY"),
            ("a/m1 a/m2", "one name"),
        ]:
            assert words in kernel.run(f"/model {argument}").error
        assert answers() == "b/m2"

        kernel.run("/navigator").check()
        assert answers() == "a/nav"
        assert "No small model" in kernel.run("/model small").error
        kernel.run("/model a/m2").check()
        assert answers() == "a/m2"
        kernel.run("/driver").check()
        assert answers() == "b/m2"

        assert "a/m2" in kernel.run("%%agent --model a/m2\nOnce").check().text
        assert answers() == "b/m2"
        assert {"/model b/m2", "/model b/org/only"} <= set(kernel.complete("/model b/"))
        assert "/model small" in kernel.complete("/model sm")

        kernel.run("/quit").check()
        assert answers() == "a/m1"

        server.script(fail(401))
        assert [answers(), answers()] == ["b/m2", "b/m2"]
        other.script(fail(402))
        assert not kernel.say("Hello").ok
        error = kernel.say("Hello").error
        assert "a is degraded" in error and "b is degraded" in error and "/model" in error
        assert "a is no longer degraded" in kernel.run("/model a/m2").check().text
        assert answers() == "a/m2"
        kernel.run("/quit").check()
        kernel.run("%config Opair.roles = {'driver': 'b/m2'}").check()
        assert answers() == "b/m2"
        assert not server.rejected + other.rejected
