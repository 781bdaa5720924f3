// What the scenarios share, on top of the client that VS Code's authors wrote for testing adapters.
const { DebugClient } = require("@vscode/debugadapter-testsupport");
const assert = require("assert/strict");
const fs = require("fs");
const path = require("path");

const program = path.join(__dirname, "Inspected.cs");
const lines = fs.readFileSync(program, "utf8").split("\n");
const LONG = 600_000;

function line(mark) {
  const index = lines.findIndex((text) => text.trimEnd().endsWith(`// @${mark}`));
  assert(index >= 0, mark);
  return index + 1;
}

class Session {
  output = "";
  stops = [];

  static async start() {
    const session = new Session();
    const client = (session.client = new DebugClient(process.env.ADAPTER, "debug", "cilica"));
    client.defaultTimeout = LONG;
    await client.start();
    client.on("output", (event) => (session.output += event.body.output));
    client.on("stopped", (event) => session.stops.push(event.body));
    client.on("exited", (event) => (session.status = event.body.exitCode));
    client.on("terminated", () => (session.hasEnded = true));
    session.capabilities = (await client.initializeRequest()).body;
    return session;
  }

  // Sets the breakpoints between `initialized` and `configurationDone`, as an editor does.
  static async launch(part, breakpoints, options = {}) {
    const session = await Session.start();
    await session.configure("launch", { program, args: [part], ...options }, breakpoints);
    return session;
  }

  static async attach(breakpoints, options = {}) {
    const session = await Session.start();
    await session.configure("attach", { port: process.env.PORT, ...options }, breakpoints);
    return session;
  }

  async configure(command, configuration, breakpoints) {
    await Promise.all([this.client.waitForEvent("initialized"), this.ask(command, configuration)]);
    await this.breakAt(...breakpoints);
    if (configuration.filters) await this.ask("setExceptionBreakpoints", { filters: configuration.filters });
    await this.ask("configurationDone");
  }

  async ask(command, parameters) {
    return (await this.client.send(command, parameters)).body;
  }

  // Each is a mark, or a mark and a condition.
  async breakAt(...marks) {
    const breakpoints = marks.map((it) => [it].flat()).map(([mark, condition]) => ({ line: line(mark), condition }));
    const answer = await this.ask("setBreakpoints", { source: { path: program }, breakpoints });
    assert.deepEqual(answer.breakpoints.map((it) => it.verified && it.line), breakpoints.map((it) => it.line));
  }

  async until(what, isSo) {
    for (const start = Date.now(); !isSo(); await new Promise((resolve) => setTimeout(resolve, 5))) {
      assert(!this.hasEnded && Date.now() - start < LONG / 3, `it never ${what}:\n${this.output}`);
    }
  }

  // Waits for output that comes after this call, and gives the matches.
  async printed(pattern, times = 1) {
    const from = this.output.length;
    const found = () => [...this.output.slice(from).matchAll(new RegExp(pattern, "g"))];
    await this.until(`printed ${pattern}`, () => found().length >= times);
    return found();
  }

  async stopped(reason, mark) {
    await this.until(`stopped at ${mark}`, () => this.stops.length > 0);
    this.stop = this.stops.shift();
    this.frames = await this.stack(this.stop.threadId);
    this.frameId = this.frames[0].id;
    assert.deepEqual([this.stop.reason, mark && this.frames[0].line], [reason, mark && line(mark)], mark);
    if (mark) assert.equal(this.frames[0].source.path, program);
  }

  async go(command, reason, mark) {
    await this.ask(command, { threadId: this.stop?.threadId ?? 1 });
    if (reason) await this.stopped(reason, mark);
  }

  async stack(threadId) {
    return (await this.ask("stackTrace", { threadId, levels: 20 })).stackFrames;
  }

  async children(variablesReference, page = {}) {
    const { variables } = await this.ask("variables", { variablesReference, ...page });
    return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
  }

  async scope(index = 0, frameId = this.frameId) {
    return (await this.ask("scopes", { frameId })).scopes[index].variablesReference;
  }

  async locals(frameId) {
    return values(await this.children(await this.scope(0, frameId)));
  }

  async evaluate(expression, frameId = this.frameId) {
    return (await this.ask("evaluate", { expression, frameId, context: "hover" })).result;
  }

  async ends(status) {
    await this.until("ended", () => this.hasEnded);
    assert.deepEqual([this.status, this.stops], [status, []], this.output);
    await this.client.stop();
  }
}

function values(variables) {
  return Object.fromEntries(Object.entries(variables).map(([name, variable]) => [name, variable.value]));
}

// Runs the one that the command line names.
function main(all) {
  all[process.argv[2]]().then(
    () => process.exit(0),
    (error) => {
      console.error(error);
      process.exit(1);
    },
  );
}

module.exports = { Session, line, main, program, values };
