System.Console.WriteLine(Greeter.Greet("app"));
