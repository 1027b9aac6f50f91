// The palette's commands that need no code of their own: the manifest names them.

import * as vscode from "vscode";
import { ResponseError } from "vscode-languageclient";

import { input, isRegistered, registerCommand, tell } from "./dialogs";
import { currentProject } from "./project";
import { Results } from "./protocol";
import { Server } from "./server";

interface Manifest {
  contributes: { commands: { command: string; title: string }[] };
}

/** Call it after every other registration. */
export function registerPlain(server: Server, manifest: Manifest): vscode.Disposable {
  const run = async (id: string, title: string, args: Record<string, string>): Promise<void> => {
    try {
      const result = await server.call(id.replace(".ui.", ".") as keyof Results, args);
      if ("report" in result && result.report && !("uri" in result)) {
        tell(result.report.join(" "));
      }
    } catch (error) {
      const data = error instanceof ResponseError ? (error.data as { missing?: string }) : {};
      if (!data?.missing) {
        throw error;
      }
      await run(id, title, { ...args, [data.missing]: await input(title, data.missing) });
    }
  };
  return vscode.Disposable.from(
    ...manifest.contributes.commands
      .filter(({ command }) => !isRegistered(command))
      .map(({ command, title }) =>
        registerCommand(command, async () =>
          run(command, title, { project: await currentProject() }),
        ),
      ),
  );
}
