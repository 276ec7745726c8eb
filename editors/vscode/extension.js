// Starts `wync lsp` when the first Wyn file opens.
const { window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = async () => {
  const command = workspace.getConfiguration("wyn").get("path");
  const options = { documentSelector: [{ language: "wyn" }] };
  client = new LanguageClient("wyn", "Wyn", { command, args: ["lsp"] }, options);
  try {
    await client.start();
  } catch {
    window.showErrorMessage(
      `Cannot start \`${command} lsp\`. Run \`pip install "wync[lsp]"\`, or set wyn.path.`,
    );
  }
};

exports.deactivate = () => (client?.isRunning() ? client.stop() : undefined);
