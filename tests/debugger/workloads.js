// Runs the workloads with a debugger attached, and prints what they print. `cargo xtask bench debugger` reads that.
const { Session, main } = require("./session");

main({
  async run() {
    const session = await Session.start();
    const [program, ...args] = process.argv.slice(3);
    await session.configure("launch", { program, args, icount: true, cores: 1 }, []);
    await new Promise((resolve) => session.client.on("terminated", resolve));
    process.stdout.write(session.output);
    await session.ends(0);
  },
});
