<Project Sdk="Microsoft.NET.Sdk">

  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net10.0</TargetFramework>
    <RootNamespace>NAMESPACE</RootNamespace>
    <ImplicitUsings>enable</ImplicitUsings>
    <Nullable>enable</Nullable>
    <AllowUnsafeBlocks>true</AllowUnsafeBlocks>
    <InvariantGlobalization>true</InvariantGlobalization>
    <DefaultItemExcludes>$(DefaultItemExcludes);Cilica.Devices/**</DefaultItemExcludes>
  </PropertyGroup>

  <!-- Cilica supplies its own Cilica.Devices. Editors and plain `dotnet build` use the copy in this folder. -->
  <ItemGroup Condition="'$(CilicaDevicesAssembly)' == ''">
    <ProjectReference Include="Cilica.Devices/Cilica.Devices.csproj" />
  </ItemGroup>

</Project>
