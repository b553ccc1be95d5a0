# cmake -DFILES=a;b -DOUTPUT=assets.cc -P embed.cmake: defines Assets() of assets.h from text files.

set(entries "")
foreach(path IN LISTS FILES)
  file(READ ${path} text)
  string(APPEND entries "{\"${path}\", R\"asset(${text})asset\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"client/web/assets.h\"
std::span<const fleetloc::web::Asset> fleetloc::web::Assets() {
static constexpr Asset kAssets[] = {\n${entries}};
return kAssets;
}
")
