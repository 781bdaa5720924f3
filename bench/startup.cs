// The least that a real program does: one line, with a string and a number formatted into it.
// bench --memory 32m: run.elapsed_ns
int arguments = args.Length;
string board = "AArch64";
Console.WriteLine($"Hello from {board}, with {arguments} arguments");
