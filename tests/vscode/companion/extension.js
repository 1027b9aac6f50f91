// Another extension: it uses our API, and offers the scripted endpoint as the editor's model.

const vscode = require("vscode");

const MODEL = {
  id: "scripted-model",
  name: "Scripted",
  family: "scripted",
  version: "1",
  maxInputTokens: 100000,
  maxOutputTokens: 1000,
  capabilities: { toolCalling: true },
};

async function respond(_model, history, _options, progress) {
  const messages = history.map(({ role, content }) => ({
    role: role === vscode.LanguageModelChatMessageRole.User ? "user" : "assistant",
    content: content.map((part) => part.value).join(""),
  }));
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    body: JSON.stringify({ messages }),
  });
  if (!response.ok) {
    throw new Error((await response.json()).error.message);
  }
  // It takes no notice of a cancellation, as a model that has gone silent does not.
  for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
    for (const [, event] of piece.matchAll(/^data: (\{.*)$/gm)) {
      const text = JSON.parse(event).choices[0]?.delta.content;
      progress.report(new vscode.LanguageModelTextPart(text ?? ""));
    }
  }
}

exports.activate = () => {
  vscode.lm.registerLanguageModelChatProvider("scripted", {
    provideLanguageModelChatInformation: () => [MODEL],
    provideLanguageModelChatResponse: respond,
    provideTokenCount: async () => 1,
  });
  vscode.commands.registerCommand("companion.log", async () => {
    const apx = await vscode.extensions.getExtension("apx-ls.apx-ls").activate();
    const turn = { agent: "companion", prompt: "Is the API there?", reply: "It is." };
    vscode.window.showInformationMessage(`Companion logged on ${(await apx.log(turn)).channel}`);
  });
  vscode.commands.registerCommand("companion.list", async () => {
    const registered = await vscode.commands.getCommands();
    const { commands } = vscode.extensions.getExtension("apx-ls.apx-ls").packageJSON.contributes;
    const missing = commands.filter(({ command }) => !registered.includes(command));
    vscode.window.showInformationMessage(`Unregistered: ${JSON.stringify(missing)}`);
  });
  vscode.commands.registerCommand("companion.run", () =>
    vscode.commands.executeCommand("apx.run", { prompt: "Hello" }),
  );
  vscode.commands.registerCommand("companion.newChat", async () => {
    await vscode.commands.executeCommand("workbench.action.chat.open");
    await vscode.commands.executeCommand("workbench.action.chat.newChat");
    vscode.window.showInformationMessage("The new chat is open");
  });
  vscode.commands.registerCommand("companion.chat", async () => {
    const query = await vscode.window.showInputBox({ title: "Chat" });
    const modelSelector = { vendor: "scripted" };
    await vscode.commands.executeCommand("workbench.action.chat.open", { query, modelSelector });
  });
};
