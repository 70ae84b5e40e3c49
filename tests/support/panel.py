"""The side panel and the approval buttons in a browser tab."""

from playwright.sync_api import expect

LOAD = "%load_ext ipyopair"


class Panel:
    def __init__(self, tab):
        self.tab = tab
        self.node = tab.page.locator("#ipyopair-panel")
        self.box = self.node.get_by_label("Message to the pair")
        self.notice = self.node.get_by_role("status")
        self.picker = self.node.get_by_label("Model", exact=True)
        self.sidebar = self.node.locator(".opair-sidebar")
        self.menu = self.node.locator(".ipyopair-menu .ipyopair-word")
        self.highlighted = self.node.locator('[aria-selected="true"] .ipyopair-word')
        self.mode = self.node.locator('[aria-pressed="true"]')

    def open(self):
        """Open it by its shortcut, once the extension is loaded."""
        self.tab.page.keyboard.press("Alt+Shift+P")
        expect(self.box).to_be_focused()
        return self

    def button(self, name):
        return self.node.get_by_role("button", name=name, exact=True)

    def type(self, text):
        self.box.fill("")
        self.box.press_sequentially(text)

    def send(self, text):
        self.box.fill(text)
        self.box.press("Enter")

    def wait_busy(self, busy=True):
        expect(self.button("Stop")).to_be_enabled(enabled=busy)


def prompt(tab):
    """The controls of the open question, once the plugin has added its keys."""
    controls = tab.page.locator(".jp-NotebookPanel:not(.lm-mod-hidden) .ipyopair-prompt")
    expect(controls).to_have_attribute("role", "group")
    return controls


def press(tab, name):
    """Click a button of the open question, and wait until its controls are gone."""
    button = tab.page.locator(".ipyopair-prompt").get_by_role("button", name=name).element_handle()
    button.click()
    tab.wait("!arg.isConnected", button)
