// Command operator is the benchmark's controller-runtime contender. It makes the same Deployment,
// Service and status for each Memcached as driftmend does.
package main

import (
	"flag"
	"log"
	"os"

	"github.com/go-logr/logr/funcr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

const workers = 32

func main() {
	flag.Parse()
	if flag.Lookup("kubeconfig").Value.String() == "" {
		log.Print("--kubeconfig is required, so that this never runs against your own cluster")
		os.Exit(2)
	}
	ctrl.SetLogger(funcr.New(func(name, line string) { log.Println(name, line) }, funcr.Options{}))
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	scheme.Scheme.AddKnownTypes(groupVersion, &Memcached{}, &MemcachedList{})
	metav1.AddToGroupVersion(scheme.Scheme, groupVersion)
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	config.QPS = -1 // no throttling in the client
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Metrics: metrics.Options{BindAddress: "0"},
		Cache:   cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
	})
	if err != nil {
		return err
	}
	// The echo of its own write would bring a reconcile that reads a stale cache and writes again.
	notCreated := builder.WithPredicates(predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
	})
	err = ctrl.NewControllerManagedBy(manager).
		For(&Memcached{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&appsv1.Deployment{}, notCreated).
		Owns(&corev1.Service{}, notCreated).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(&reconciler{manager.GetClient()})
	if err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
