// The one language server of this window: starting it, restarting it, and calling it.

import { homedir } from "node:os";
import { setTimeout } from "node:timers/promises";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";

import { explain, offer, reporting, tellForServer } from "./dialogs";
import { installServer } from "./install";
import { findServer } from "./locate";
import { putQuestion } from "./permissions";
import { Results } from "./protocol";
import { toEditor, toServer, VIEW } from "./uris";

type Listener = (params: unknown) => unknown;

export type State = "starting" | "running" | "installing" | "missing" | "stopped";

const MAX_CRASHES = 3;
const CRASH_WINDOW_MS = 3 * 60 * 1000;
const START_MS = 60 * 1000;
const STARTS_AN_AGENT = ["apx.resume", "apx.run", "apx.send"];

/** The library reports one crash in up to four notifications; `Server` gives one. */
class QuietClient extends lsp.LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

export class Server {
  readonly output = vscode.window.createOutputChannel("APX", { log: true });
  readonly middleware: lsp.Middleware = {};
  state: State = "starting";

  private readonly stateChanged = new vscode.EventEmitter<State>();
  readonly onDidChangeState = this.stateChanged.event;
  private readonly listeners = new Map<string, Listener[]>();
  private client?: lsp.LanguageClient;
  private starting?: Promise<void>;
  private crashes: number[] = [];

  constructor(private readonly context: vscode.ExtensionContext) {}

  /** Listens to this server and to every one that replaces it. */
  on<T>(type: lsp.NotificationType<T>, listener: lsp.NotificationHandler<T>): void {
    // The library keeps only one listener for each kind.
    const all = [...(this.listeners.get(type.method) ?? []), listener as Listener];
    this.listeners.set(type.method, all);
  }

  async ready(): Promise<lsp.LanguageClient> {
    await this.starting;
    if (!this.client?.isRunning()) {
      const remedy = this.state === "missing" ? "Install" : "Restart";
      throw new Error(`apx-ls is not running. Run APX: ${remedy} Server.`);
    }
    return this.client;
  }

  async call<C extends keyof Results>(
    command: C,
    args: object,
    token = new vscode.CancellationTokenSource().token,
  ): Promise<Results[C]> {
    if (STARTS_AN_AGENT.includes(command) && !vscode.workspace.isTrusted) {
      throw new Error("A coding agent obeys its folder's files. Trust this workspace first.");
    }
    const client = await this.ready();
    const params = { command, arguments: [args] };
    try {
      const result: unknown = await client.sendRequest(
        lsp.ExecuteCommandRequest.type,
        params,
        token,
      );
      return result as Results[C];
    } catch (error) {
      if (
        error instanceof lsp.ResponseError &&
        error.code === lsp.ErrorCodes.PendingResponseRejected
      ) {
        throw new Error("apx-ls stopped before it answered. Try again.", { cause: error });
      }
      throw error;
    }
  }

  async rows<C extends "apx.sessions" | "apx.notes" | "apx.tail">(
    command: C,
    args: object,
  ): Promise<Results[C]["rows"]> {
    return (await this.call(command, { ...args, rows: true, view: false })).rows;
  }

  /** Calls made while one start is under way share it. */
  restart(prepare?: () => Promise<void>): Promise<void> {
    return (this.starting ??= this.start(prepare).finally(() => (this.starting = undefined)));
  }

  install(): Promise<void> {
    return this.restart(() => {
      this.enter("installing");
      return installServer(this.context, this.output);
    });
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error) => this.output.warn(explain(error)));
  }

  private async start(prepare?: () => Promise<void>): Promise<void> {
    await this.stop();
    if (prepare) {
      await reporting(prepare);
    }
    this.enter("starting");
    try {
      const program = findServer(this.context);
      if (!program) {
        this.enter("missing");
        if (!prepare) {
          offer("Information", "APX needs its server, apx-ls, which is not on PATH.", {
            Install: () => this.install(),
            "Set Its Path": openPathSetting,
          });
        }
        return;
      }
      this.output.info(`Starting ${program}`);
      this.client = this.createClient(program);
      await Promise.race([this.client.start(), silence(program)]);
      this.enter("running");
    } catch (error) {
      this.giveUp(`apx-ls did not start (${explain(error)}). Check its path and its output.`);
    }
  }

  private createClient(command: string): lsp.LanguageClient {
    const executable = { command, args: ["--stdio"], options: { cwd: homedir() } };
    const client = new QuietClient("apx", "APX", executable, {
      documentSelector: ["file", "untitled", VIEW].map((scheme) => ({ scheme })),
      initializationOptions: {
        ...vscode.workspace.getConfiguration().get<object>("apx"),
        plugin: true,
        commandLinks: true,
      },
      markdown: { isTrusted: { enabledCommands: ["apx.chat", "apx.diff"] } },
      initializationFailedHandler: () => false,
      synchronize: { configurationSection: "apx" },
      uriConverters: { code2Protocol: toServer, protocol2Code: toEditor },
      outputChannel: this.output,
      revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
      middleware: this.middleware,
      errorHandler: {
        error: () => ({ action: lsp.ErrorAction.Continue, handled: true }),
        closed: () => {
          if (this.state === "running") {
            // After the library has let go of the dead connection.
            setImmediate(() => this.recover());
          }
          return { action: lsp.CloseAction.DoNotRestart, message: "apx-ls ended.", handled: true };
        },
      },
    });
    client.onRequest(lsp.ShowMessageRequest.type, putQuestion);
    client.onNotification(lsp.ShowMessageNotification.type, tellForServer);
    this.listeners.forEach((all, method) =>
      client.onNotification(method, (params: unknown) => all.forEach((listen) => listen(params))),
    );
    return client;
  }

  private recover(): void {
    const now = Date.now();
    this.crashes = [...this.crashes.filter((time) => now - time < CRASH_WINDOW_MS), now];
    if (this.crashes.length < MAX_CRASHES) {
      void this.restart();
    } else {
      this.giveUp(`apx-ls crashed ${MAX_CRASHES} times in three minutes.`);
    }
  }

  private giveUp(reason: string): void {
    this.crashes = [];
    this.enter("stopped");
    offer("Error", reason, {
      Restart: () => this.restart(),
      "Show Output": () => this.output.show(),
      "Set Its Path": openPathSetting,
    });
  }

  private enter(state: State): void {
    this.state = state;
    void vscode.commands.executeCommand("setContext", "apx.server", state);
    this.stateChanged.fire(state);
  }
}

/** A program that is no language server may wait for ever, and would block every restart. */
async function silence(program: string): Promise<never> {
  await setTimeout(START_MS, undefined, { ref: false });
  throw new Error(`${program} has not answered in a minute`);
}

function openPathSetting(): unknown {
  return vscode.commands.executeCommand("workbench.action.openSettings", "apx.serverPath");
}
