Console.WriteLine("version 1");
Spin(args.Length == 0);

static void Spin(bool forever)
{
    while (forever) { }
}
