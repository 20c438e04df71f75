#ifdef __cplusplus
extern "C"
#endif
int scale(int c);
