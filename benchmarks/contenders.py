"""The cells with which a user would load each assistant, talk to it and give it a tool."""

from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.harness import peer_python
from benchmarks.loopback import MODEL


@dataclass(frozen=True)
class Contender:
    """In `ask`, MESSAGE stands for the message. One with no `add_tool` cannot call tools."""

    name: str
    load: str
    ask: str
    forget: str
    add_tool: str = ""
    shows: str = "Markdown"  # as it streams; or "text", or "" if it does not stream
    requirements: tuple[str, ...] = ()
    older_python: str = ""  # where it does not run on ours

    @property
    def python(self) -> Path:
        if not self.requirements:  # our own environment holds far more than a user's would
            return peer_python("ipyopair", f"--editable={Path(__file__).parents[1]}")
        name = self.requirements[0].split("==")[0].split("[")[0]
        return peer_python(name, *self.requirements, older=self.older_python)


def environment(url: str) -> dict[str, str]:
    return {
        "OPENAI_API_KEY": "unused",
        "OPENAI_BASE_URL": url,
        "OPENAI_API_BASE": url,
        "IPYOPAIR_MODEL": f"openai/{MODEL}",
        "NO_PROXY": "127.0.0.1",
        "PYDANTIC_AI_NO_BANNER": "1",
    }


_ADD = '''
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b
'''

# Those that print flush only the first chunk, and leave the rest to the kernel's own timer.
_BARE_LOOP = f"""
import json, os, httpx2
client, history, tools = httpx2.Client(base_url=os.environ["OPENAI_BASE_URL"]), [], []

def reply():
    text, calls = "", []
    body = dict(model="{MODEL}", messages=history, tools=tools, stream=True)
    with client.stream("POST", "/chat/completions", json=body) as response:
        for line in response.iter_lines():
            for choice in json.loads(line[6:])["choices"] if line.startswith("data: {{") else ():
                calls += choice["delta"].get("tool_calls", [])
                if chunk := choice["delta"].get("content"):
                    print(chunk, end="", flush=not text)
                    text += chunk
    history.append(dict(role="assistant", content=text, tool_calls=calls))
    return calls

def ask(message):
    history.append(dict(role="user", content=message))
    while calls := reply():
        for call in calls:
            result = add(**json.loads(call["function"]["arguments"]))
            history.append(dict(role="tool", tool_call_id=call["id"], content=str(result)))
"""

# Its synchronous stream does not work inside a kernel. By default it holds text back for 0.1 s.
_PYDANTIC_AI = f"""
from pydantic_ai import Agent
agent, history = Agent("openai-chat:{MODEL}"), []

async def ask(message):
    async with agent.run_stream(message, message_history=history) as result:
        first = True
        async for chunk in result.stream_text(delta=True, debounce_by=None):
            print(chunk, end="", flush=first)
            first = False
    history.extend(result.new_messages())
"""

# The magics send only the last two exchanges unless told otherwise.
_WHOLE_HISTORY = "\n%config AiMagics.max_history = 1000"

OURS = Contender(
    "ipyopair",
    load="%load_ext ipyopair",
    ask="%%agent\nMESSAGE",
    forget="/new",
    add_tool=f"%%agent --define\nfrom ipyopair import command\n@command(read_only=True){_ADD}",
)
# With an empty store, where the model's price has to be looked up.
FIRST_USE = replace(OURS, name="first use")
BARE = Contender(
    "bare HTTP loop",
    load=_BARE_LOOP,
    ask="ask('MESSAGE')",
    forget="history.clear()",
    add_tool=f"{_ADD}tools.append(dict(type='function', function=dict(name='add')))",
    shows="text",
)
PEERS = (
    Contender(
        "chatlas",
        load=f"import chatlas\nchat = chatlas.ChatOpenAICompletions(model='{MODEL}', "
        "base_url=__import__('os').environ['OPENAI_BASE_URL'])",
        ask="chat.chat('MESSAGE');",
        forget="chat.set_turns([])",
        add_tool=f"{_ADD}chat.register_tool(add)",
        requirements=("chatlas==0.24.0",),
    ),
    Contender(
        "pydantic-ai",
        load=_PYDANTIC_AI,
        ask="await ask('MESSAGE')",
        forget="history.clear()",
        add_tool=f"@agent.tool_plain{_ADD}",
        shows="text",
        requirements=("pydantic-ai-slim[openai]==2.85.0",),
    ),
    Contender(
        "jupyter-ai magic commands",
        load=f"%load_ext jupyter_ai_magic_commands{_WHOLE_HISTORY}",
        ask=f"%%ai openai/{MODEL}\nMESSAGE",
        forget="%ai reset",
        shows="",
        requirements=("jupyter-ai-magic-commands==0.0.4",),
    ),
    Contender(
        "jupyter-ai magics 2",
        load=f"%load_ext jupyter_ai_magics{_WHOLE_HISTORY}",
        ask=f"%%ai openai-chat:{MODEL}\nMESSAGE",
        forget="%ai reset",
        shows="",
        requirements=("jupyter-ai-magics==2.31.7", "langchain-openai==0.3.35"),
        older_python="3.11",
    ),
)
