/* What C code gets for a parameter of the type ENV.
 *
 *     PorciniObject *kept = (*env)->newObjectRef(env, object);
 *
 * An environment may be stored, and is valid for as long as its context. Use it only on the
 * context's thread: on any other, these functions do nothing and give zero. */

#ifndef PORCINI_NFI_H
#define PORCINI_NFI_H

/* A handle for a guest value: the C side of OBJECT and NULLABLE. */
typedef struct PorciniObject PorciniObject;

typedef const struct PorciniFunctions *PorciniEnv;

/* Later versions only add to the end. */
struct PorciniFunctions {
    /* Another handle for the same value, which lasts until it is released. */
    PorciniObject *(*newObjectRef)(PorciniEnv *env, PorciniObject *object);
    void (*releaseObjectRef)(PorciniEnv *env, PorciniObject *object);
    /* Releases a handle once the running function has returned it. */
    PorciniObject *(*releaseAndReturn)(PorciniEnv *env, PorciniObject *object);
    int (*isSameObject)(PorciniEnv *env, PorciniObject *first, PorciniObject *second);

    /* Keeps a function pointer that the guest has made valid, until it is released as often. */
    void (*newClosureRef)(PorciniEnv *env, void *closure);
    void (*releaseClosureRef)(PorciniEnv *env, void *closure);
    /* A new handle for a pointer to the closure, which keeps it valid. */
    PorciniObject *(*getClosureObject)(PorciniEnv *env, void *closure);

    /* Whether a callback has failed. Its error is raised when the running function returns, and
     * until then callbacks give zero without running. */
    int (*isErrorPending)(PorciniEnv *env);
};

#endif
