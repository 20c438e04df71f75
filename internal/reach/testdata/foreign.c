typedef int function(int);
int to_named(int);
static function **kept;
void keep(function **box) { kept = box; }
int call_kept(int x) { return (*kept)(x) + to_named(x); }
function *give_back(void) { return *kept; }
