package webguard

import (
	"crypto/rand"
	"maps"
	"net"
	"net/http"
	"sync"
	"time"
)

const sessionLasts = 12 * time.Hour

// sessionStore has the people who are signed in, by their cookie. A restart signs everyone out.
type sessionStore struct {
	mu  sync.Mutex
	all map[string]session
}

type session struct {
	person  Person
	expires time.Time
}

var sessions = &sessionStore{all: map[string]session{}}

// cookie has the port in its name, since browsers share cookies between the ports of a host.
func cookie(r *http.Request, purpose, value string, lasts time.Duration) *http.Cookie {
	_, port, _ := net.SplitHostPort(r.Host)
	return &http.Cookie{
		Name: "woulddeny-" + purpose + port, Value: value, Path: "/", MaxAge: int(lasts.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: isHTTPS(r),
	}
}

func isHTTPS(r *http.Request) bool {
	return r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
}

// OriginOf is the scheme and host by which a request's sender reaches this server.
func OriginOf(r *http.Request) string {
	if isHTTPS(r) {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

func cookieValue(r *http.Request, purpose string) string {
	found, err := r.Cookie(cookie(r, purpose, "", 0).Name)
	if err != nil {
		return ""
	}
	return found.Value
}

func (s *sessionStore) start(w http.ResponseWriter, r *http.Request, person Person) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.all, func(_ string, old session) bool { return time.Now().After(old.expires) })
	id := rand.Text()
	person.SignedIn = true
	s.all[id] = session{person: person, expires: time.Now().Add(sessionLasts)}
	http.SetCookie(w, cookie(r, "session", id, sessionLasts))
}

func (s *sessionStore) find(r *http.Request) Person {
	id := cookieValue(r, "session")
	if id == "" {
		return Person{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.all[id]; time.Now().Before(found.expires) {
		return found.person
	}
	return Person{}
}

func (s *sessionStore) end(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.all, cookieValue(r, "session"))
	http.SetCookie(w, cookie(r, "session", "", -time.Second))
}
