// @ts-check
const vscode = require("vscode");

/** @param {vscode.ExtensionContext} context */
exports.activate = (context) => {
  /** @type {vscode.DebugAdapterDescriptorFactory} */
  const factory = {
    createDebugAdapterDescriptor(session) {
      const folder = session.workspaceFolder;
      const command = vscode.workspace.getConfiguration("cilica").get("command", "cilica");
      return new vscode.DebugAdapterExecutable(command, ["debug"], { cwd: folder?.uri.fsPath });
    },
  };
  context.subscriptions.push(vscode.debug.registerDebugAdapterDescriptorFactory("cilica", factory));
};
