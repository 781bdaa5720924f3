// `cargo xtask test debugger/` runs each of these against `cargo xtask debug`.
const { Session, line, main, program, values } = require("./session");
const assert = require("assert/strict");
const fs = require("fs");

const AWAY = "<optimized away>";

async function variables(options) {
  const session = await Session.launch("variables", ["variables", "collected"], options);
  await session.stopped("breakpoint", "variables");
  assert.deepEqual(session.frames.map((it) => it.name), ["Plant.Program.Variables", "Plant.Program.Main"]);
  const scope = await session.scope();
  const locals = await session.children(scope);
  assert.deepEqual(values(locals), {
    arguments: "1", count: "4", isOn: "true", unit: "'é'", ratio: "0.1", price: "-12.50", some: "5", none: "null",
    text: '"two\\nlines"', essay: `"${"x".repeat(80)}"…`, boxed: "42", valve: "Open", faults: "Dry | Loud",
    point: "{X = 1, Y = -2}", alias: "-2", numbers: "int[5000]", grid: "int[2, 3]", window: "Length = 2",
    pump: "{Pump}", points: "Count = 2", ages: "Count = 2",
  });
  assert.deepEqual([locals.ages.type, locals.numbers.indexedVariables], ["Dictionary<string, int>", 5000]);
  const inside = async (name, page) => values(await session.children(locals[name].variablesReference, page));
  const pump = { name: '"first"', Place: "{X = 3, Y = 4}", Next: "{Pump}", Rate: "1.5", serial: "-5000000000" };
  assert.deepEqual(await inside("pump"), pump);
  assert.deepEqual(await inside("numbers", { filter: "indexed", start: 4998, count: 9 }), { "[4998]": "4998", "[4999]": "4999" });
  assert.equal(Object.keys(await inside("numbers")).length, 1000);
  assert.equal((await inside("grid"))["[1, 0]"], "4");
  assert.deepEqual(await inside("window"), { "[0]": "10", "[1]": "11" });
  assert.deepEqual(await inside("points"), { "[0]": "{X = 1, Y = -2}", "[1]": "{X = 9, Y = 0}" });
  assert.deepEqual(await inside("ages"), { '["oak"]': "300", '["elm"]': "80" });
  assert.deepEqual(values(await session.children(await session.scope(1))), { gate: "{SemaphoreSlim}", rounds: "1", isDone: "false" });
  assert.deepEqual(await session.locals(session.frames[1].id), { args: "string[1]" });

  for (const [expression, result] of Object.entries({
    "pump.Next.name": '"second"',
    "points[1].X * count + grid[1, 2]": "42",
    'ages["elm"] + ages.Count + text.Length': "91",
    "valve == Valve.Open && pump.Next.Next == null": "true",
    "faults & Faults.Loud": "Loud",
    "Plant.Pump.Made + Pump.Limit": "43.5",
    "text[0]": "'t'",
    "none ?? some": "5",
    essay: `"${"x".repeat(3000)}"`,
  })) {
    assert.equal(await session.evaluate(expression), result, expression);
  }
  for (const [expression, cause] of Object.entries({
    inner: /no variable `inner`/, "numbers[5000]": /out of range/, "pump.Next.Next.Rate": /null/, "pump.Name": /no field/,
  })) {
    await assert.rejects(session.evaluate(expression), cause);
  }

  const set = (variablesReference, name, value) => session.ask("setVariable", { variablesReference, name, value });
  assert.equal((await set(scope, "count", "count + 5")).value, "9");
  await set(scope, "text", '"nouveau é"');
  await set(scope, "valve", "Valve.Closed");
  await set(locals.point.variablesReference, "X", "-1");
  await set(locals.numbers.variablesReference, "[7]", "70");
  await set(locals.pump.variablesReference, "Rate", "2");
  await set(locals.ages.variablesReference, '["elm"]', "81");
  await session.ask("setExpression", { expression: "Pump.Made", value: "1", frameId: session.frameId });
  await assert.rejects(set(scope, "valve", "256"), /does not fit/);
  await assert.rejects(set(scope, "pump", '"text"'), /another type/);
  await assert.rejects(session.ask("setExpression", { expression: "points._size", value: "9", frameId: session.frameId }), /private/);

  const second = (await session.children(locals.pump.variablesReference)).Next.variablesReference;
  await session.go("continue", "breakpoint", "collected");
  assert.equal((await session.children(second)).Rate.value, "8");
  assert.equal(await session.evaluate("points[1].X + essay.Length"), "3009");
  await assert.rejects(session.children(scope), /no such variable/);
  await session.go("continue");
  await session.ends(9);
  assert.equal(session.output, "é → ready\n9 nouveau é Closed -1 70 2 1 81\n");
}

async function bodies(options) {
  const marks = ["generic", "getter", "lambda", ["iterator", "square > 1600 && root % 2 == 0 && root < 44"], "async"];
  const session = await Session.launch("bodies", marks, options);
  await session.stopped("breakpoint", "generic");
  assert.deepEqual(await session.locals(), { left: "1", right: "2", larger: "2" });
  await session.go("continue", "breakpoint", "generic");
  assert.deepEqual(await session.locals(), { left: '"pear"', right: '"apple"', larger: '"pear"' });
  await session.go("continue", "breakpoint", "getter");
  assert.equal(await session.evaluate("name"), '"third"');
  await session.go("continue", "breakpoint", "lambda");
  assert.equal(session.frames[0].name, "Plant.Pump.Scaled.lambda");
  assert.deepEqual(await session.locals(), { this: "{Pump}", factor: "3", offset: "100", value: "5", product: "15" });
  assert.deepEqual([await session.evaluate("Place.Y"), await session.evaluate("Made")], ["4", "<the static constructor has not run yet>"]);
  // Its caller may be compiled, and must not show the parameter's stale copy.
  assert(["3", ...(options?.mode ? [AWAY] : [])].includes((await session.locals(session.frames[1].id)).factor));
  await session.go("continue", "breakpoint", "iterator");
  assert.deepEqual(await session.locals(), { limit: "50", root: "42", square: "1764" });
  await session.go("continue", "breakpoint", "async");
  assert.equal(session.frames[0].name, "Plant.Program.Later");
  assert.deepEqual(await session.locals(), { word: '"soon"', times: "2", length: "8" });
  await session.go("continue", "breakpoint", "break");
  await session.go("continue");
  await session.ends(0);
  assert.equal(session.output, "attached: True\n");
}

async function steps(options) {
  const session = await Session.launch("steps", ["step"], { stopOnEntry: true, ...options });
  await session.stopped("entry");
  await session.go("continue", "breakpoint", "step");
  const walk = async (...pairs) => {
    for (const [command, mark] of pairs) await session.go(command, "step", mark);
  };
  await walk(["stepIn", "twice"], ["next", "twice-body"], ["stepOut", "step"], ["next", "step-second"]);
  await walk(["stepIn", "step-lambda"], ["stepIn", "step-lambda"]);
  assert.deepEqual(session.frames.slice(0, 3).map((it) => it.name), ["Plant.Program.Steps.lambda", "[External Code]", "Plant.Program.Steps"]);
  assert.deepEqual(await session.locals(), { second: "3", item: "1" });
  await walk(["stepOut", "step-lambda"], ["next", "step-other"], ["next", "step-await"]);
  // Another call of the same method is suspended meanwhile, and must not take the step.
  await walk(["stepIn", "pause"], ["next", "pause-await"], ["next", "pause-after"]);
  assert.equal(await session.evaluate("time"), "1");
  await walk(["stepOut", "step-delay"], ["stepIn", "step-after"], ["next", "step-depth"]);
  await session.breakAt(["depth", "level == 2"]);
  await session.go("continue", "breakpoint", "depth");
  await walk(["next", "depth-after"]);
  assert.deepEqual(await session.locals(), { level: "2", below: "2" });
  await session.breakAt("item");
  await session.go("continue", "breakpoint", "item");
  await walk(["next", "step-items"]);
  await session.go("continue");
  await session.ends(0);
}

async function exceptions(options) {
  const session = await Session.launch("exceptions", [], { filters: ["all", "unhandled"], ...options });
  await session.stopped("exception", "parse");
  assert.match(session.stop.text, /^System.FormatException: .*'no number'/);
  await session.go("next", "step");
  await session.go("next", "step", "catch");
  await session.ask("setExceptionBreakpoints", { filters: ["unhandled"] });
  await session.breakAt("throw");
  await session.go("continue", "breakpoint", "throw");
  await session.go("continue", "exception");
  const info = { exceptionId: "System.InvalidOperationException", description: "the pump is dry", breakMode: "unhandled" };
  assert.deepEqual(await session.ask("exceptionInfo", { threadId: session.stop.threadId }), info);
  assert.equal(await session.evaluate("$exception.Message"), '"the pump is dry"');
  await session.go("continue");
  await session.ends(134);
  assert.match(session.output, /^Unhandled exception. System.InvalidOperationException/);
}

async function library() {
  const session = await Session.launch("exceptions", [], { filters: ["all"], justMyCode: false, env: { A: "b" }, cores: 1 });
  await session.stopped("exception");
  assert.match(session.frames[0].name, /^System.Number.Throw/);
  assert(session.frames.some((it) => it.line == line("parse")));
  await session.client.stop();
}

// Gives the nanoseconds that a turn of the loop takes, before the breakpoint and after it.
async function hotLoop(options, samples = 1) {
  const session = await Session.launch("hot", [], { cores: 4, X: { "jit.dump": "*::Work" }, ...options });
  const median = (found) => found.map((it) => Number(it[1])).sort((a, b) => a - b)[found.length >> 1];
  const pace = async () => median(await session.printed("turn (.*) ns", samples));
  const before = await pace();
  assert.match(session.output, /Program::Mix in scope0/, "the callee is not inlined");
  await session.go("pause", "pause");
  const workers = (await session.ask("threads")).threads.filter((it) => /"worker \d"/.test(it.name));
  assert.equal(workers.length, 4);
  const paused = new Map();
  for (const { id, name } of workers) {
    const frame = (await session.stack(id)).find((it) => it.name == "Plant.Program.Work");
    const locals = await session.locals(frame.id);
    assert.deepEqual([locals.worker, locals.dropped], [name.at(-2), AWAY]);
    paused.set(id, Number(locals.i));
  }
  // A worker that has stopped once is left out, so that each gets its turn.
  while (paused.size > 0) {
    const left = workers.filter(({ id }) => paused.has(id)).map(({ name }) => `worker == ${name.at(-2)}`);
    await session.breakAt(["hot", left.join(" || ")]);
    await session.go("continue", "breakpoint", "hot");
    const { sum, i, worker, scaled } = Object.fromEntries(Object.entries(await session.locals()).map(([k, v]) => [k, Number(v)]));
    assert.deepEqual([i, scaled, sum], [paused.get(session.stop.threadId), 3 * i + worker, (3 * i * (i - 1)) / 2 + worker * i]);
    assert.equal(await session.evaluate("i", session.frames[1].id), String(i));
    paused.delete(session.stop.threadId);
  }
  await session.breakAt();
  await session.go("continue");
  const after = await pace();
  await session.go("pause", "pause");
  await session.ask("setExpression", { expression: "Program.isDone", value: "true" });
  await session.go("continue");
  await session.ends(0);
  assert.equal(session.output.match(/(?<!")right/g).length, 4);
  return [before, after];
}

// With `icount` a nanosecond is an instruction.
async function hotLoopSpeed() {
  const [before, after] = await hotLoop({ icount: true }, 5);
  console.log(`  a turn of a hot loop: ${before} instructions before a breakpoint, ${after} after it`);
  assert(after <= 1.05 * before, `${before} instructions, and then ${after}`);
}

// All that an editor asks for after a step.
async function bytesOfStep(session, mark) {
  const before = fs.statSync(process.env.TAP).size;
  await session.go("next", "step", mark);
  await session.ask("threads");
  const locals = await session.locals();
  assert.equal(Number(locals.twice), 2 * locals.tick);
  return fs.statSync(process.env.TAP).size - before;
}

async function attach() {
  let session = await Session.attach([]);
  const tick = async () => Number((await session.printed("tick (\\d+)"))[0][1]);
  const first = await tick();
  assert(first > 0, "the program was started again");
  await session.breakAt(["tick", `tick >= ${first + 2}`]);
  await session.stopped("breakpoint", "tick");
  const bytes = [await bytesOfStep(session, "tick-print"), await bytesOfStep(session, "tick-sleep")];
  console.log(`  a step with its locals: ${bytes[0]} bytes at first, and then ${bytes[1]}`);
  assert(Math.max(...bytes) <= 2048, `${bytes} bytes`);
  await session.client.stop();

  // This one dies while the program is at its breakpoint.
  session = await Session.attach(["tick"], { program, patience: 2 });
  await session.stopped("breakpoint", "tick");
  session.client._adapterProcess.kill("SIGKILL");
}

async function attachToRelease() {
  const session = await Session.attach(["tick-print"]);
  await session.stopped("breakpoint", "tick-print");
  const locals = await session.locals();
  assert.deepEqual([Number(locals.twice), locals.names], [2 * locals.tick, "Count = 2"]);
  await session.go("next", "step", "tick-sleep");
  assert.equal((await session.locals()).twice, AWAY);
  await session.client.stop();
}

async function refused() {
  const session = await Session.start();
  await assert.rejects(session.ask("attach", { port: process.env.PORT }), /turned off/);
  await session.client.stop();
}

async function damage() {
  const session = await Session.start();
  const refusals = async (...requests) => {
    for (const [command, parameters, cause] of requests) await assert.rejects(session.ask(command, parameters), cause);
  };
  await refusals(
    ["threads", {}, /no program yet/],
    ["launch", {}, /`program` is missing/],
    ["launch", { program: "no-such.cs" }, /no-such.cs/],
    ["launch", { program, cores: 99 }, /--cores/],
    ["launch", { program, args: "one" }, /list of strings/],
    ["attach", { port: "no-such-port" }, /no-such-port/],
  );
  await session.configure("launch", { program, args: ["ticks"] }, []);
  let errors = "";
  const adapter = session.client._adapterProcess;
  adapter.stdout.on("data", (bytes) => (errors += bytes));
  for (const body of ["{]", "[1]", '{"seq":"x","type":"request"}', "\xff\xfe"]) {
    adapter.stdin.write(`Content-Length: ${body.length}\r\n\r\n${body}`, "latin1");
  }
  adapter.stdin.write("Content-Length: many\r\n\r\n");
  await session.until("refused the messages", () => errors.match(/a message is damaged/g)?.length == 5);
  await refusals(
    ["fly", {}, /not supported/],
    ["stackTrace", { threadId: 1 }, /not stopped/],
    ["setBreakpoints", { source: 3 }, /`path` is missing/],
    ["setBreakpoints", { source: { path: program }, breakpoints: [{ line: line("tick") }, { line: -1 }] }, /whole number/],
    ["setExceptionBreakpoints", { filters: ["some"] }, /no exception filter/],
  );
  const unbound = async (path, breakpoint, cause) => {
    const [answer] = (await session.ask("setBreakpoints", { source: { path }, breakpoints: [breakpoint] })).breakpoints;
    assert(!answer.verified && cause.test(answer.message), answer.message);
  };
  await unbound(__filename, { line: 1 }, /no symbols/);
  await unbound(program, { line: 99_999 }, /no statement/);
  await unbound(program, { line: line("tick"), condition: "tick >" }, /not understood/);
  await session.printed("tick", 3);
  assert.deepEqual(session.stops, []);

  await session.go("pause", "pause");
  await refusals(
    ["next", { threadId: 77 }, /no such thread/],
    ["scopes", { frameId: 4e9 }, /no such frame/],
    ["variables", { variablesReference: 0 }, /no such variable/],
    ["evaluate", { expression: "(".repeat(1e5) }, /at most/],
  );
  await session.go("continue");
  await session.printed("tick");
  await session.client.stop();
}

const STRESS = { X: { "gc.stress": true, "deopt.stress": true }, mode: "jit" };

main({
  variables, bodies, steps, exceptions, library, damage, attach, refused,
  "attach-to-release": attachToRelease,
  "hot-loop": hotLoop,
  "hot-loop-speed": hotLoopSpeed,
  "steps-on-a-pi": () => steps({ board: "pi4" }),
  "steps-in-jit": () => steps({ mode: "jit" }),
  "bodies-under-stress": () => bodies(STRESS),
  "exceptions-under-stress": () => exceptions(STRESS),
  "variables-under-stress": () => variables({ X: { "gc.stress": true } }),
});
