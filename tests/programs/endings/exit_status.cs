// Environment.Exit ends the program from inside handlers, which do not run.
// test arguments: 42 'two words'
// test input: a line
// test status: 42
Console.WriteLine($"{args[1]}; {Console.ReadLine()}; {Console.ReadLine() ?? "no more"}");
try
{
    Environment.Exit(int.Parse(args[0]));
}
finally
{
    Console.WriteLine("finally");
}
