// A library that is built without bitcode and without type information.
struct Plugin {
  virtual ~Plugin();
  virtual int version() const;
};
Plugin *foreign_plugin();

#ifdef LIBRARY
Plugin::~Plugin() = default;
int Plugin::version() const { return 1; }
Plugin *foreign_plugin() {
  static Plugin plugin;
  return &plugin;
}
#endif
