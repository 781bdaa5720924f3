// Prints its arguments and its input, and ends with the number of arguments.
Console.WriteLine(string.Join('|', args));
while (Console.ReadLine() is { } line)
    Console.WriteLine(line.ToUpperInvariant());
Console.Error.WriteLine("end of input");
return args.Length;
