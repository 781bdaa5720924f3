// Prints its environment variables.
foreach (System.Collections.DictionaryEntry pair in Environment.GetEnvironmentVariables())
    Console.WriteLine($"{pair.Key}={pair.Value}");
