AC_INIT([greet], [1])
AC_PROG_CC
AC_CHECK_FUNC([accept], [], [AC_MSG_ERROR([a function of libc was missed])])
AC_CHECK_FUNC([no_such_function], [AC_MSG_ERROR([a missing function was found])])
AC_RUN_IFELSE([AC_LANG_PROGRAM([], [return 0;])], [], [AC_MSG_ERROR([a program did not run])])
AC_CONFIG_FILES([configured.mk])
AC_OUTPUT
